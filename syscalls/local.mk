noinst_LIBRARIES += libsyscalls.a
libsyscalls_a_CFLAGS = $(CHECKED_CFLAGS)
libsyscalls_a_SOURCES =
libsyscalls_a_SOURCES += syscalls/syscalls.h syscalls/table.def
