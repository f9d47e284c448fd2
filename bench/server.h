/* bench/server.h - the web server of the jobs that go through the gateway. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

/* Serves the host's loopback from a thread, one client at a time: GET /N gives N zero bytes.
 * Returns its port. */
int server_start(void);

#endif
