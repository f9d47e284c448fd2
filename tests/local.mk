check_PROGRAMS += test-unit test-syscalls test-e2e
TESTS = test-unit test-syscalls
HARNESS = tests/harness/test.c tests/harness/test.h tests/harness/runner.c

test_unit_CFLAGS = $(CHECKED_CFLAGS) -pthread
test_unit_LDADD = $(START_GROUP) libhost.a $(KERNEL_ARCHIVES) $(END_GROUP)
test_unit_LDADD += $(XXHASH_LIBS) $(SECCOMP_LIBS) $(ZYDIS_LIBS) $(GIT2_LIBS) $(CHECK_LIBS)
test_unit_SOURCES = $(HARNESS)

test_syscalls_CFLAGS = $(AM_CFLAGS) -pthread
test_syscalls_LDADD = $(CHECK_LIBS)
test_syscalls_SOURCES = $(HARNESS)

test_e2e_LDADD = $(CHECK_LIBS)
test_e2e_SOURCES = $(HARNESS) tests/harness/shell.c tests/harness/shell.h

test_unit_SOURCES += tests/unit/harness.c
