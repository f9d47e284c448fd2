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
