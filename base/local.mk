noinst_LIBRARIES += libbase.a
libbase_a_CFLAGS = $(CHECKED_CFLAGS)
libbase_a_SOURCES =
