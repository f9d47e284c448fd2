noinst_LIBRARIES += libplatform.a
libplatform_a_CFLAGS = $(CHECKED_CFLAGS)
libplatform_a_SOURCES =
