noinst_LIBRARIES += libhost.a
libhost_a_CFLAGS = $(CHECKED_CFLAGS)
libhost_a_SOURCES =
libhost_a_SOURCES += host/terminal/relay.h
libhost_a_SOURCES += host/box/box.h host/box/folders.h
libhost_a_SOURCES += host/cli/options.c host/cli/options.h
libhost_a_SOURCES += host/cli/report.c host/cli/report.h
libhost_a_SOURCES += host/review/hooks.h
