noinst_LIBRARIES += libhost.a
libhost_a_CFLAGS = $(CHECKED_CFLAGS)
libhost_a_SOURCES =
libhost_a_SOURCES += host/terminal/relay.h
