/* syscalls/sockets.h - decoding that the socket calls share. */
#pragma once

#include "netstack/socket.h"

/* As call_file(), with -EBADF or -ENOTSOCK. The caller owns `*file` whatever the result. */
must_check int socket_file_get(struct task *t, int fd, struct file **file);
must_check int address_import(struct task *t, struct socket_address *address, guest_addr source,
			      int length);
/* Stores as much as the guest's length at `length_at` allows, and then the whole length there. */
must_check int address_export(struct task *t, const struct socket_address *address,
			      guest_addr destination, guest_addr length_at);
