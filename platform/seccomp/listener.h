/* platform/seccomp/listener.h - the sentry's end of seccomp user notification. */
#pragma once

/* Takes the listener over, and starts the thread that receives from it. Returns once the lender
 * is in place. Without the kernel lock. */
void listener_start(int listener_fd);
