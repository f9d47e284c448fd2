noinst_LIBRARIES += libsyscalls.a
libsyscalls_a_CFLAGS = $(CHECKED_CFLAGS)
libsyscalls_a_SOURCES =
libsyscalls_a_SOURCES += syscalls/syscalls.h syscalls/table.def
libsyscalls_a_SOURCES += syscalls/descriptors.c
libsyscalls_a_SOURCES += syscalls/events.c
libsyscalls_a_SOURCES += syscalls/inotify.c
libsyscalls_a_SOURCES += syscalls/io.c
libsyscalls_a_SOURCES += syscalls/poll.c syscalls/poll.h
libsyscalls_a_SOURCES += syscalls/splice.c
libsyscalls_a_SOURCES += syscalls/attributes.c
libsyscalls_a_SOURCES += syscalls/folders.c
libsyscalls_a_SOURCES += syscalls/names.c
libsyscalls_a_SOURCES += syscalls/open.c
libsyscalls_a_SOURCES += syscalls/paths.h
libsyscalls_a_SOURCES += syscalls/stat.c
libsyscalls_a_SOURCES += syscalls/sync.c
libsyscalls_a_SOURCES += syscalls/xattr.c
libsyscalls_a_SOURCES += syscalls/messages.c
libsyscalls_a_SOURCES += syscalls/sockets.c syscalls/sockets.h
libsyscalls_a_SOURCES += syscalls/capabilities.c
libsyscalls_a_SOURCES += syscalls/credentials.c syscalls/credentials.h
libsyscalls_a_SOURCES += syscalls/limits.c
libsyscalls_a_SOURCES += syscalls/scheduling.c
libsyscalls_a_SOURCES += syscalls/system.c
libsyscalls_a_SOURCES += syscalls/ptrace.c syscalls/seccomp.c syscalls/seccomp.h
libsyscalls_a_SOURCES += syscalls/time.c
libsyscalls_a_SOURCES += syscalls/timers.c
libsyscalls_a_SOURCES += syscalls/table.c
libsyscalls_a_SOURCES += syscalls/clone.c
libsyscalls_a_SOURCES += syscalls/process.c
libsyscalls_a_SOURCES += syscalls/kill.c
libsyscalls_a_SOURCES += syscalls/signals.c
libsyscalls_a_SOURCES += syscalls/memory.c

# The names of all calls that the system's headers know.
BUILT_SOURCES += syscalls/known.def
CLEANFILES += syscalls/known.def
syscalls/known.def:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#include <asm/unistd_64.h>' | $(CC) -dM -E - | sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/KNOWN(\1)/p' | sort > $@

pkglibexec_PROGRAMS += turret-sentry
turret_sentry_SOURCES = syscalls/main.c
turret_sentry_CFLAGS = $(CHECKED_CFLAGS) -pthread
turret_sentry_LDFLAGS = $(STATIC_LDFLAGS)
EXTRA_turret_sentry_DEPENDENCIES = base/order.ld
turret_sentry_LDADD = $(KERNEL_LIBS)
libsyscalls_a_SOURCES += syscalls/sysv_ipc.c
libsyscalls_a_SOURCES += syscalls/aio.c syscalls/futex.c syscalls/kcmp.c syscalls/mqueue.c syscalls/time.h
libsyscalls_a_SOURCES += syscalls/memory.h syscalls/numa.c syscalls/residency.c
libsyscalls_a_SOURCES += syscalls/answers.c syscalls/answers.h
libsyscalls_a_SOURCES += syscalls/membarrier.c
EXTRA_DIST += syscalls/absent.txt syscalls/document
