noinst_LIBRARIES += libfs.a
libfs_a_CFLAGS = $(CHECKED_CFLAGS)
libfs_a_SOURCES =
libfs_a_SOURCES += fs/file.h
libfs_a_SOURCES += fs/inode.h
libfs_a_SOURCES += fs/lock.h
libfs_a_SOURCES += fs/vfs.h
libfs_a_SOURCES += fs/dev/dev.h fs/tty/tty.h
