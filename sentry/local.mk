noinst_LIBRARIES += libsentry.a
libsentry_a_CFLAGS = $(CHECKED_CFLAGS)
libsentry_a_SOURCES =
