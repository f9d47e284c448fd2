/* Each process of a run is killed in turn, at a seeded moment of a job that writes and syncs files.
 * A box serves many rounds, so that it also recovers from what a recovery has left. */
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/e2e/endurance.h"

#define ROUNDS_A_BOX	  24
#define LINGERING_SECONDS 40

enum victim { HOST_SIDE, SENTRY, GATEWAY, GUEST, APPLIER, REWRITER, VICTIM_COUNT };

static const char *const victim_names[] = {
	"turret", "turret-sentry", "turret-gateway", "guest", "turret-review", "turret-rewrite",
};

static unsigned state = 1;

static unsigned draw(unsigned limit)
{
	return rand_r(&state) % limit;
}

/* Nothing accepts. The box's connections wait in the backlog. */
static int listen_on_loopback(int *port)
{
	struct sockaddr_in at = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = ck_assert_ok(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	ck_assert_ok(bind(fd, (struct sockaddr *)&at, sizeof(at)) | listen(fd, 128));
	ck_assert_ok(getsockname(fd, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }));
	*port = ntohs(at.sin_port);
	return fd;
}

/* A moment is a number of receipts and then a pause, so that it does not depend on the machine's
 * speed. The first lie in the start of a run, and the last in its end. */
static void await_moment(int output)
{
	const int all = WRITERS * WRITER_STEPS;
	int wanted = min(max((int)draw(all + 12) - 8, 0), all) * RECEIPT_BYTES, there;
	struct pollfd ended = { .fd = output };

	while (!ioctl(output, FIONREAD, &there) && there < wanted && !poll(&ended, 1, 0))
		usleep(200);
	usleep(draw(wanted ? 1000 : 6000));
}

/* False if the run ends without such a process. */
static bool kill_one(enum victim victim)
{
	struct relative family[FAMILY_MAX];
	unsigned first = draw(FAMILY_MAX);

	for (size_t count; (count = family_list(family)); usleep(200)) {
		for (size_t i = 0; i < count; i++) {
			const struct relative *one = &family[(first + i) % count];

			if (!strcmp(one->name, victim_names[victim]) && !kill(one->pid, SIGKILL))
				return true;
		}
	}
	return false;
}

/* Returns the wait status of `turret`. */
static int await_end_of_all(pid_t turret, const char *round)
{
	time_t deadline = time(NULL) + LINGERING_SECONDS;
	struct relative family[FAMILY_MAX];
	int status, turrets_status = -1;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) >= 0;) {
		if (pid == turret)
			turrets_status = status;
		if (!pid)
			usleep(500);
		if (time(NULL) < deadline)
			continue;

		size_t count = family_list(family);
		const char *left = "";

		for (size_t i = 0; i < count; i++) {
			left = test_format(
				"%s%s", left,
				shell("ps -Lo pid=,lwp=,stat=,wchan:24=,comm= -p %d", family[i].pid)
					.out);
		}
		for (size_t i = 0; i < count; i++)
			kill(family[i].pid, SIGKILL);
		ck_abort_msg("%s: %zu processes stay:\n%s", round, count, left);
	}
	return turrets_status;
}

/* A child of `turret` has that name too until it executes its program. */
static bool status_fits(enum victim victim, int status)
{
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;

	if (victim == HOST_SIDE && status == SIGKILL)
		return true;
	if (victim == GUEST && code == 128 + SIGKILL)
		return true;
	return !code || (code == 125 && victim != GATEWAY && victim != REWRITER);
}

/* Returns how many there are. */
static size_t keep_receipts(int output)
{
	size_t size;
	char *receipts = test_read_fd(output, &size);
	FILE *all = fopen("../receipts", "ae");

	ck_assert_ptr_nonnull(all);
	fwrite(receipts, RECEIPT_BYTES, size / RECEIPT_BYTES, all);
	ck_assert_ok(fclose(all));
	return size / RECEIPT_BYTES;
}

struct tally {
	int rounds, kills[VICTIM_COUNT];
	size_t receipts;
};

static void play_round(struct tally *tally, enum victim victim)
{
	char *round = test_format("round %d, %s killed", ++tally->rounds, victim_names[victim]);
	bool live = victim == APPLIER || !draw(6), lane = victim == REWRITER || draw(2);
	int port = 0, listener = victim == GATEWAY || !draw(6) ? listen_on_loopback(&port) : -1;

	if (victim == REWRITER)
		shell_ok("rm -rf \"$XDG_CACHE_HOME\"/turret");

	struct started run =
		load_start(test_format("--lane %s %s %s", lane ? "on" : "off", live ? "--live" : "",
				       port ? test_format("--host-port %d", port) : ""),
			   test_format("write r%d %d", tally->rounds, port));

	if (victim != REWRITER)
		await_moment(run.output);
	tally->kills[victim] += kill_one(victim);

	int status = await_end_of_all(run.turret, round);

	ck_assert_msg(status_fits(victim, status), "%s: status %#x: %s", round, status,
		      test_read_file("../stderr"));
	tally->receipts += keep_receipts(run.output);
	close(run.input);
	close(run.output);
	close(listener);

	struct shell_result check = shell("%s <../receipts", load_command("--lane off", "check"));

	ck_assert_msg(!check.status, "%s: %s", round, check.err);
}

/* The host side must be able to read the box too, and hand over all that was promised.
 * A file that a killed --live run wrote, and that grew afterwards, stays in the box as a conflict. */
static void apply_and_start_afresh(void)
{
	struct shell_result apply = shell("turret log >/dev/null && turret apply");

	if (apply.status) {
		ck_assert_int_eq(apply.status, 1);
		ck_assert_contains(apply.err, "it has changed on the host too");
	}
	shell_ok("%s <../receipts", apply.status ? load_command("--lane off", "check")
						 : test_format("%s check", load_program()));
	shell_ok("turret rm && find . -mindepth 1 -delete && : >../receipts");
}

TEST_TIMEOUT(nothing_stays_and_nothing_is_lost, endurance_is_long() ? 3000 : 120)
{
	const int wanted = endurance_is_long() ? 1000 : 24;
	struct tally tally = { 0 };
	int kills = 0;

	while (kills < wanted) {
		enum victim victim = kills % VICTIM_COUNT;
		int before = tally.kills[victim];

		play_round(&tally, victim);
		kills += tally.kills[victim] - before;
		ck_assert_msg(tally.rounds < 3 * wanted, "no %s is found", victim_names[victim]);
		if (tally.rounds % ROUNDS_A_BOX == 0 || kills == wanted)
			apply_and_start_afresh();
	}
	ck_assert_uint_gt(tally.receipts, wanted);
	if (endurance_is_long())
		printf("%d kills in %d runs; %zu synced writes checked\n", kills, tally.rounds,
		       tally.receipts);
}
