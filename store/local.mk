noinst_LIBRARIES += libstore.a
libstore_a_CFLAGS = $(CHECKED_CFLAGS)
libstore_a_SOURCES =
libstore_a_SOURCES += store/fd_cache.h
libstore_a_SOURCES += store/store.h
