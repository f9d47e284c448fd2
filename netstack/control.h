/* netstack/control.h - a message's ancillary data, to and from a guest's buffer; see cmsg(3).
 * Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "netstack/socket.h"

/* Fills in the message's rights, sender and other entries. */
must_check int control_import(struct task *t, struct socket_message *message, guest_addr buffer,
			      size_t length);
/* Stores them, with new descriptors for the rights, and sets `*length` to the bytes used.
 * Returns false if anything had to be left out. */
must_check bool control_export(struct task *t, const struct socket_message *message,
			       bool close_on_exec, guest_addr buffer, size_t *length);

/* For protocols: adds an entry to `message->control`, and steps through those, from NULL to NULL. */
void control_add(struct socket_message *message, int level, int type, const void *data,
		 size_t length);
const struct cmsghdr *control_next(const struct socket_message *message,
				   const struct cmsghdr *entry);
