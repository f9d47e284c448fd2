/* What `turret doctor` says of the surface, against what really gets past the filters. */
#include <linux/filter.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "platform/seccomp/filters.h"
#include "tests/e2e/walls.h"
#include "tests/walls/hostile.h"

#define GUEST_CALLS_MAX	 16
#define SENTRY_CALLS_MAX 50

static bool has_name(json_t *names, const char *name)
{
	json_t *element;
	size_t index;

	json_array_foreach(names, index, element) {
		if (strcmp(json_string_value(element), name) == 0)
			return true;
	}
	return false;
}

static const char *numbers_by(const char *side)
{
	json_t *calls = json_at(doctor_report(with_plain_turret(), 0), "surface.calls"), *call;
	const char *numbers = "";
	size_t index;

	json_array_foreach(calls, index, call) {
		if (strcmp(json_string_value(json_at(call, "by")), side) == 0)
			numbers = test_format("%s %lld", numbers,
					      json_integer_value(json_at(call, "number")));
	}
	return numbers;
}

static void check_surface(json_t *surface)
{
	json_t *guest = json_at(surface, "guest"), *sentry = json_at(surface, "sentry"), *call;
	size_t index;

	ck_assert_uint_le(json_array_size(guest), GUEST_CALLS_MAX);
	ck_assert_uint_le(json_array_size(sentry), SENTRY_CALLS_MAX);
	ck_assert(has_name(guest, "futex") && !has_name(guest, "openat"));
	ck_assert(has_name(sentry, "openat") && has_name(sentry, "arch_prctl"));
	json_array_foreach(json_at(surface, "calls"), index, call) {
		const char *name = json_string_value(json_at(call, "name"));
		json_t *use = json_array_get(json_at(call, "uses"), 0);

		ck_assert_msg(has_name(sentry, name), "%s is not counted", name);
		ck_assert_msg(use && json_string_length(json_at(use, "reason")), "no reason for %s",
			      name);
		ck_assert_int_eq(json_is_true(json_at(call, "pinned")),
				 json_array_size(json_at(use, "arguments")) > 0);
	}
}

TEST(the_counts_hold_and_each_call_has_its_reason)
{
	json_t *report = doctor_report(with_plain_turret(), 0), *other;
	const char *name;

	check_surface(json_at(report, "surface"));
	json_object_foreach(json_at(report, "other_surfaces"), name, other)
		check_surface(other);
}

static const char *sweep(const char *part)
{
	hostile_install();
	return shell_expect(__FILE__, __LINE__, HOSTILE_DONE,
			    test_format("./hostile witness turret run --rm ./hostile %s %s", part,
					stub_address("on_host_signal")))
		.out;
}

TEST(no_other_number_reaches_the_host_from_a_guest_or_its_stub)
{
	const char *listed = numbers_by("guest");

	ck_assert_str_eq(sweep("numbers"),
			 test_format("from the guest:%s; 0 strays\nfrom the stub:%s; 0 strays\n",
				     listed, listed));
}

TEST(a_guests_arguments_are_pinned)
{
	ck_assert_str_eq(sweep("arguments"),
			 "futex: 0 1 3 4 5 9 10\n"
			 "madvise: 0 1 2 3 4 8 9 10 11 14 15 16 17 18 19 22 23\n"
			 "clock_gettime: 3\n"
			 "prctl: 1\n"
			 "death signal: 9\n"
			 "arch_prctl: 4097 4098\n"
			 "fork flags: bit 8\n"
			 "thread flags:\n"
			 "unmarked mmap flags: bit 5\n");
}

static bool host_runs_i386_calls(void)
{
	pid_t child = ck_assert_ok(fork());
	long i386_getpid = 20;

	if (!child) {
		__asm__ volatile("int $0x80" : "+a"(i386_getpid) : : "r8", "r9", "r10", "r11");
		_exit(0);
	}
	return test_wait(child) == 0;
}

TEST(no_other_number_reaches_the_host_from_the_sentry)
{
	ck_assert_output(test_format("from the sentry:%s; 0 strays\n", numbers_by("sentry")),
			 "%s test-hostile witness turret run --rm --lane off true sweep %s 2>&1",
			 with_fallen_sentry(), host_runs_i386_calls() ? "i386" : "");
}

/* Whether the kernel says that `pid` is under this very program. */
static bool is_under(pid_t pid, const struct sock_filter *code, size_t size)
{
	struct sock_filter *installed = test_alloc(BPF_MAXINSNS * sizeof(*installed));
	bool found = false;

	ck_assert_ok(ptrace(PTRACE_SEIZE, pid, 0, 0));
	ck_assert_ok(ptrace(PTRACE_INTERRUPT, pid, 0, 0));
	ck_assert_ok(waitpid(pid, NULL, __WALL));
	for (long index = 0, length;
	     (length = ptrace(PTRACE_SECCOMP_GET_FILTER, pid, index, installed)) > 0; index++)
		found |= length * sizeof(*installed) == size && !memcmp(installed, code, size);
	ck_assert_ok(ptrace(PTRACE_DETACH, pid, 0, 0));
	return found;
}

/* Without the right, or the kernel's option, the request fails in another way than for a process
 * that has no filter. */
static bool may_read_filters(void)
{
	pid_t child = geteuid() ? -1 : fork();

	if (!child) {
		pause();
		_exit(0);
	}
	if (child < 0)
		return false;

	bool may = !ptrace(PTRACE_SEIZE, child, 0, 0) && !ptrace(PTRACE_INTERRUPT, child, 0, 0) &&
		   waitpid(child, NULL, 0) == child &&
		   ptrace(PTRACE_SECCOMP_GET_FILTER, child, 0, 0) < 0 && errno == EINVAL;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return may;
}

TEST_IF(the_kernel_holds_the_filters_that_were_compiled, may_read_filters())
{
	char *pids = shell_ok(
		"%s mkfifo ../in ../out; export TURRET_PLATFORM=seccomp;"
		"turret run --rm --lane off sh -c 'echo; read x' <>../in >../out & read x <../out;"
		"sentry=$(pgrep -P $! turret-sentry); echo $sentry $(pgrep -n -P $sentry)",
		with_plain_turret());
	pid_t sentry = (pid_t)strtol(pids, &pids, 10), guest = (pid_t)strtol(pids, NULL, 10);

	ck_assert(is_under(sentry, sentry_filter, sizeof(sentry_filter)));
	ck_assert(is_under(guest, guest_filter, sizeof(guest_filter)));
	ck_assert(is_under(guest, notify_filter, sizeof(notify_filter)));
	ck_assert(!is_under(guest, sentry_filter, sizeof(sentry_filter)));
}
