check_PROGRAMS += benchmark
benchmark_LDADD = -lm -lpthread
benchmark_SOURCES = bench/main.c
benchmark_SOURCES += bench/jobs.c bench/jobs.h
benchmark_SOURCES += bench/server.c bench/server.h
EXTRA_DIST += bench/loopback.c bench/prepare bench/run
EXTRA_DIST += bench/prepare bench/review bench/run

check_PROGRAMS += bench-uring
bench_uring_SOURCES = bench/uring.c
bench_uring_LDADD = $(URING_LIBS)
