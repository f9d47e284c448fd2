noinst_LIBRARIES += libfs.a
libfs_a_CFLAGS = $(CHECKED_CFLAGS)
libfs_a_SOURCES =
