noinst_LIBRARIES += libstore.a
libstore_a_CFLAGS = $(CHECKED_CFLAGS)
libstore_a_SOURCES =
