noinst_LIBRARIES += libnetstack.a
libnetstack_a_CFLAGS = $(CHECKED_CFLAGS)
libnetstack_a_SOURCES =
libnetstack_a_SOURCES += netstack/stack.c netstack/stack.h
