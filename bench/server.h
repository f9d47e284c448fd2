/* bench/server.h - the web server of the jobs that go through the gateway. */
#pragma once

/* Serves the host's loopback from a thread, one client at a time, and returns its port.
 * GET /N gives N zero bytes, and GET /registry/NAME a file of the folder `packages`. */
int server_start(const char *packages);
