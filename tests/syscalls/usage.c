/* Faults, context switches, processor time and I/O, in getrusage, wait4 and /proc. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/syscalls/tracing.h"

#define PAGES	    500L
#define NAPS	    5
#define BUSY_MICROS 30000

enum { STAT_MINOR = 10, STAT_CHILDREN_MINOR = 11 };

static void touch_pages(void)
{
	char *pages = mmap(NULL, PAGES * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	madvise(pages, PAGES * 4096, MADV_NOHUGEPAGE);
	for (long i = 0; i < PAGES; i++)
		pages[i * 4096] = 1;
}

static void nap(void)
{
	/* Under load a thread can be kept off its processor for a whole nap, and never sleep. */
	for (int i = 0; i < 4 * NAPS; i++)
		usleep(1000);
}

static struct rusage usage_of(int who)
{
	struct rusage usage;

	ck_assert_ok(getrusage(who, &usage));
	return usage;
}

static long micros_in(struct rusage usage)
{
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	       usage.ru_stime.tv_usec;
}

static long stat_field(const char *path, int number)
{
	const char *at = strrchr(test_read_file(path), ')');

	for (int field = 3; field <= number; field++)
		at = strchr(at + 1, ' ');
	return strtol(at, NULL, 10);
}

static long number_after(const char *path, const char *label)
{
	const char *text = test_read_file(path);

	ck_assert_contains(text, label);
	return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

TEST(own_faults_and_switches)
{
	const struct rusage before = usage_of(RUSAGE_SELF);

	touch_pages();
	ck_assert_int_ge(usage_of(RUSAGE_SELF).ru_minflt, before.ru_minflt + PAGES);
	ck_assert_int_ge(stat_field("/proc/self/stat", STAT_MINOR), before.ru_minflt + PAGES);
	while (usage_of(RUSAGE_SELF).ru_nvcsw < before.ru_nvcsw + NAPS)
		nap();
	ck_assert_int_ge(number_after("/proc/self/status", "\nvoluntary_ctxt_switches:"), NAPS);
}

TEST(waiting_brings_the_figures_of_all_descendants)
{
	const long box_faults = number_after("/proc/vmstat", "\npgfault ");
	const long box_switches = number_after("/proc/stat", "\nctxt ");
	const long box_forks = number_after("/proc/stat", "\nprocesses ");
	pid_t child = ck_assert_ok(fork());
	struct rusage usage;

	if (!child) {
		pid_t grandchild = fork();

		touch_pages();
		nap();
		_exit(grandchild && wait(NULL) < 0);
	}
	ck_assert_int_eq(usage_of(RUSAGE_CHILDREN).ru_minflt, 0);
	ck_assert_int_eq(wait4(child, NULL, 0, &usage), child);
	ck_assert_int_ge(usage.ru_minflt, 2 * PAGES);
	ck_assert_int_lt(usage.ru_minflt, 3 * PAGES);
	ck_assert_int_gt(usage.ru_nvcsw, 0);
	ck_assert_int_eq(usage_of(RUSAGE_CHILDREN).ru_minflt, usage.ru_minflt);
	ck_assert_int_eq(stat_field("/proc/self/stat", STAT_CHILDREN_MINOR), usage.ru_minflt);
	ck_assert_int_ge(number_after("/proc/vmstat", "\npgfault "), box_faults + 2 * PAGES);
	ck_assert_int_gt(number_after("/proc/stat", "\nctxt "), box_switches);
	ck_assert_int_ge(number_after("/proc/stat", "\nprocesses "), box_forks + 2);
}

static pthread_barrier_t meeting;
static pid_t worker_tid;

static void *work_then_wait(void *usage)
{
	struct timespec used = { 0 };

	worker_tid = gettid();
	touch_pages();
	while (!used.tv_sec && used.tv_nsec < 2 * BUSY_MICROS * 1000L)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	getrusage(RUSAGE_THREAD, usage);
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return NULL;
}

TEST(threads_have_figures_of_their_own)
{
	const struct rusage before = usage_of(RUSAGE_THREAD);
	struct rusage worker;
	struct timespec used;
	pthread_t thread;
	clockid_t clock;

	ck_assert_int_eq(pthread_barrier_init(&meeting, NULL, 2), 0);
	ck_assert_int_eq(pthread_create(&thread, NULL, work_then_wait, &worker), 0);
	pthread_barrier_wait(&meeting);

	const struct rusage own = usage_of(RUSAGE_THREAD);
	const char *stat = test_format("/proc/self/task/%d/stat", worker_tid);

	ck_assert_int_ge(micros_in(worker), BUSY_MICROS);
	/* By what it lacks of the whole, as an emulated processor takes long over anything. */
	ck_assert_int_gt(micros_in(usage_of(RUSAGE_SELF)) - micros_in(own), BUSY_MICROS / 2);
	ck_assert_int_ge(worker.ru_minflt, PAGES);
	ck_assert_int_lt(own.ru_minflt - before.ru_minflt, PAGES);
	ck_assert_int_ge(stat_field(stat, STAT_MINOR), PAGES);
	ck_assert_int_eq(pthread_getcpuclockid(pthread_self(), &clock), 0);
	ck_assert_ok(clock_gettime(clock, &used));
	ck_assert_int_gt(micros_in(usage_of(RUSAGE_SELF)) - used.tv_sec * 1000000 -
				 used.tv_nsec / 1000,
			 BUSY_MICROS / 2);

	/* It waits in a futex. */
	await_state(worker_tid, 'S');
	pthread_barrier_wait(&meeting);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

TEST_IF(reads_and_writes_are_counted, !access("/proc/self/io", R_OK))
{
	static char bytes[1 << 20];
	const char *io = "/proc/self/io";
	int zero = ck_assert_ok(open("/dev/zero", O_RDWR));
	const long reads = number_after(io, "syscr:"), written = number_after(io, "wchar:");

	for (int i = 0; i < 10; i++)
		ck_assert_int_eq(read(zero, bytes, sizeof(bytes)), sizeof(bytes));
	ck_assert_int_ge(number_after(io, "syscr:"), reads + 10);
	ck_assert_int_eq(number_after(io, "rchar:") / sizeof(bytes), 10);

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(write(zero, bytes, sizeof(bytes)) < 0);
	ck_assert_exits(child, 0);
	ck_assert_int_eq((number_after(io, "wchar:") - written) / sizeof(bytes), 1);
	ck_assert_int_lt(number_after("/proc/thread-self/io", "wchar:"), sizeof(bytes));
}
