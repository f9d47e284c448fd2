# tests/fuzz/platform.c takes the place of platform/, and tests/fuzz/kernel.c that of sentry/boot.c.
# If test-fuzz does not link, one of them lacks a new function of what it stands for.
FUZZ_WRAPPED = gateway_end gateway_launch guest_proc_open helper_require notice relay_prepare
FUZZ_WRAPPED += relay_print sentry_destroy sentry_spawn signals_release signals_take
FUZZ_WRAPPED += limits_memory_used sampler_free sampler_start sampler_wake

check_PROGRAMS += test-fuzz
test_fuzz_CFLAGS = $(CHECKED_CFLAGS) -pthread
test_fuzz_LDFLAGS = $(FUZZ_WRAPPED:%=-Wl,--wrap=%)
test_fuzz_LDADD = $(START_GROUP) libgateway.a libsyscalls.a libsentry.a libnetstack.a
test_fuzz_LDADD += libfs.a $(HOST_LIBS) $(END_GROUP) $(GATEWAY_LIBS) $(GIT2_LIBS) $(ZYDIS_LIBS)
test_fuzz_LDADD += $(CHECK_LIBS)
EXTRA_DIST += tests/fuzz/run

test_fuzz_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/wrap.h
test_fuzz_SOURCES += platform/rewrite/entry.c platform/rewrite/program.c platform/rewrite/sites.c
test_fuzz_SOURCES += tests/fuzz/channel.c
test_fuzz_SOURCES += tests/fuzz/descriptors.c tests/fuzz/descriptors.h
test_fuzz_SOURCES += tests/fuzz/dns.c
test_fuzz_SOURCES += tests/fuzz/filters.c
test_fuzz_SOURCES += tests/fuzz/kernel.c tests/fuzz/kernel.h
test_fuzz_SOURCES += tests/fuzz/link.c
test_fuzz_SOURCES += tests/fuzz/platform.c tests/fuzz/platform.h
test_fuzz_SOURCES += tests/fuzz/programs.c
test_fuzz_SOURCES += tests/fuzz/ring.c
test_fuzz_SOURCES += tests/fuzz/store.c
test_fuzz_SOURCES += tests/fuzz/syscalls.c

if LIBFUZZER
test_fuzz_SOURCES += tests/fuzz/libfuzzer.c
test_fuzz_LDFLAGS += -fsanitize=fuzzer
else
test_fuzz_SOURCES += tests/fuzz/replay.c $(HARNESS)
endif
