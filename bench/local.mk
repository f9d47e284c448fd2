check_PROGRAMS += benchmark
benchmark_LDADD = $(JANSSON_LIBS) -lm -lpthread
benchmark_SOURCES = bench/main.c bench/results.h
benchmark_SOURCES += bench/chart.c bench/footprint.c bench/measure.c bench/table.c
benchmark_SOURCES += bench/contenders.c bench/contenders.h
benchmark_SOURCES += bench/execute.c bench/execute.h
benchmark_SOURCES += bench/jobs.c bench/jobs.h
benchmark_SOURCES += bench/server.c bench/server.h
benchmark_SOURCES += bench/sessions.c

check_PROGRAMS += bench-uring
bench_uring_SOURCES = bench/uring.c
bench_uring_LDADD = $(URING_LIBS)
EXTRA_DIST += bench/loopback.c bench/probe.c
EXTRA_DIST += bench/boot bench/install bench/peers bench/prepare bench/review bench/run
EXTRA_DIST += bench/order.py bench/snapshot.py
EXTRA_DIST += bench/containers
