noinst_LIBRARIES += libplatform.a
libplatform_a_CFLAGS = $(CHECKED_CFLAGS)
libplatform_a_SOURCES =
libplatform_a_SOURCES += platform/rewrite/format.h
libplatform_a_SOURCES += platform/platform.h platform/stub/slot.h platform/stub/layout.h
libplatform_a_SOURCES += platform/rewrite/entry.c platform/rewrite/entry.h
libplatform_a_SOURCES += platform/rewrite/folder.c platform/rewrite/folder.h
libplatform_a_SOURCES += platform/rewrite/program.c platform/rewrite/program.h
libplatform_a_SOURCES += platform/rewrite/sites.c platform/rewrite/sites.h

pkglibexec_PROGRAMS += turret-rewrite
turret_rewrite_SOURCES = platform/rewrite/main.c
turret_rewrite_CFLAGS = $(CHECKED_CFLAGS)
turret_rewrite_LDADD = libplatform.a libbase.a $(ZYDIS_LIBS) $(SECCOMP_LIBS)
libplatform_a_SOURCES += platform/context.h platform/ops.h
libplatform_a_SOURCES += platform/launch.c
libplatform_a_SOURCES += platform/slots.c
libplatform_a_SOURCES += platform/exchange.c
libplatform_a_SOURCES += platform/copy.c
libplatform_a_SOURCES += platform/orders.c
libplatform_a_SOURCES += platform/inspect.c
libplatform_a_SOURCES += platform/loans.c
libplatform_a_SOURCES += platform/text.c
libplatform_a_SOURCES += platform/spaces.c
libplatform_a_SOURCES += platform/doubts.c
libplatform_a_SOURCES += platform/workers.c
libplatform_a_SOURCES += platform/seccomp/clone_flags.h
libplatform_a_SOURCES += platform/seccomp/notify.h
libplatform_a_SOURCES += platform/seccomp/listener.c
libplatform_a_SOURCES += platform/ptrace/ptrace.h platform/ptrace/options.h platform/ptrace/ops.c
libplatform_a_SOURCES += platform/ptrace/tracer.c platform/ptrace/doorbell.c platform/ptrace/lender.c

noinst_PROGRAMS += make-filters
make_filters_SOURCES = platform/seccomp/make_filters.c platform/seccomp/rules.h
make_filters_SOURCES += platform/seccomp/filters.c
make_filters_CFLAGS = $(CHECKED_CFLAGS)
make_filters_LDADD = $(SECCOMP_LIBS)
BUILT_SOURCES += platform/seccomp/filters.h
CLEANFILES += platform/seccomp/filters.h
platform/seccomp/filters.h: make-filters$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./make-filters > $@.new && mv $@.new $@

# The stub has no libc and leaves a guest's registers alone, whatever CFLAGS a packager sets.
pkglibexec_PROGRAMS += turret-stub
turret_stub_SOURCES = platform/stub/entry.S platform/stub/stub.h platform/stub/start.c
turret_stub_SOURCES += platform/stub/exchange.c platform/stub/traps.c platform/stub/shapes.c
turret_stub_SOURCES += platform/stub/orders.c platform/stub/fpu.c platform/stub/futexes.c
turret_stub_SOURCES += platform/stub/lender.c
turret_stub_CFLAGS = $(AM_CFLAGS) -ffreestanding -fPIE -mgeneral-regs-only -mno-red-zone
turret_stub_CFLAGS += -fno-strict-aliasing -fno-asynchronous-unwind-tables
turret_stub_LINK = $(CC) -nostdlib -static -no-pie -Wl,--build-id=none -T $(STUB_SCRIPT) -o $@
STUB_SCRIPT = $(top_srcdir)/platform/stub/stub.ld
EXTRA_turret_stub_DEPENDENCIES = $(STUB_SCRIPT)
EXTRA_DIST += platform/stub/stub.ld
$(turret_stub_OBJECTS): override CFLAGS += -fno-stack-protector -fcf-protection=none -fno-lto -U_FORTIFY_SOURCE
$(turret_stub_OBJECTS): platform/seccomp/filters.h
libplatform_a_SOURCES += platform/answers.c
turret_stub_SOURCES += platform/stub/answers.c platform/stub/delegation.c platform/stub/folders.c
