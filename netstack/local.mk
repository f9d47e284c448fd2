noinst_LIBRARIES += libnetstack.a
libnetstack_a_CFLAGS = $(CHECKED_CFLAGS)
libnetstack_a_SOURCES =
libnetstack_a_SOURCES += netstack/stack.c netstack/stack.h
libnetstack_a_SOURCES += netstack/control.c netstack/control.h
libnetstack_a_SOURCES += netstack/rights.c netstack/rights.h
libnetstack_a_SOURCES += netstack/socket.c netstack/socket.h netstack/options.c
libnetstack_a_SOURCES += netstack/unix.c netstack/unix.h netstack/unix_name.c netstack/unix_queue.c
