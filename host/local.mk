noinst_LIBRARIES += libhost.a
libhost_a_CFLAGS = $(CHECKED_CFLAGS)
libhost_a_SOURCES =
