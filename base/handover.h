/* base/handover.h - gives a sentry that runs already its `struct boot`, and the descriptors named in
 * that. So the sentry can load while the host side still works out what the box is to see. */
#pragma once

#include "base/boot.h"

/* Returns 0 or a negative errno. The sender keeps its copies. */
must_check int handover_send(int socket, struct boot *boot);
/* Waits for it. Exits in silence if the sender has gone, and dies on any other failure. */
struct boot *handover_receive(int socket);
