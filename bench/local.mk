check_PROGRAMS += benchmark
benchmark_LDADD = -lm
benchmark_SOURCES = bench/main.c
benchmark_SOURCES += bench/jobs.c bench/jobs.h
EXTRA_DIST += bench/prepare bench/run
