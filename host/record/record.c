/* While events come, they are taken at every tick and whenever the ring is half full. After a tick
 * without any, the sentry is asked to announce its next one, so an idle box wakes nobody. */
#include "host/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/record/compact.h"
#include "host/record/file.h"
#include "host/record/intake.h"

#define TICK (50 * MILLISECOND)

static struct trail_ring *ring;
static struct writer writer;
static struct intake intake = { .writer = &writer };
static nanos began, next_tick = NEVER;
static bool spoilt, switched_off;
static int kept_fd = -1;
static struct compaction compaction = { .folder_fd = -1, .kept_bytes = SHARE_KEPT_BYTES };
/* A throwaway box whose file has not been needed yet. A brief run never makes it. */
static const struct box *without_file;

void record_keep_in(const char *path)
{
	kept_fd = record_file_at(path);
}

void record_switch_off(void)
{
	switched_off = true;
}

void record_prepare(const struct box *box, struct boot *boot)
{
	boot->trail_fd = -1;
	if (switched_off)
		return;

	int fd = memfd_create("turret-trail", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Past `ulimit -f`, growing a file is to fail like any other write. */
	sighandler_t before = signal(SIGXFSZ, SIG_IGN);
	int error = fd < 0 || ftruncate(fd, sizeof(*ring)) ? errno : 0;

	signal(SIGXFSZ, before);
	if (error)
		die("cannot set up the record: %s; check `ulimit -n` and `ulimit -f`",
		    strerror(error));
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		die("cannot set up the record: %m");
	ring->wake_at = TRAIL_RING_BYTES / 2;
	intake.workspace = box->workspace;
	intake.latest = began = monotonic_now();
	boot->trail_fd = fd;
}

static void add_file_of_kept(const struct box *box)
{
	const int fd = record_file_of_box(box);

	compaction.folder_fd = box->fd;
	compaction.workspace = box->workspace;
	compaction.run_start = lseek(fd, 0, SEEK_END);
	writer_add_sink(&writer, fd);
}

void record_start(const struct box *box, struct boot *boot)
{
	if (!ring)
		return;
	close(take_fd(&boot->trail_fd));
	signal(SIGXFSZ, SIG_IGN);

	scoped_text struct text args = { 0 };

	writer_start(&writer);
	if (!box->throwaway)
		add_file_of_kept(box);
	else if (kept_fd < 0)
		without_file = box;
	if (kept_fd >= 0)
		writer_add_sink(&writer, take_fd(&kept_fd));
	for (char **arg = boot->argv; *arg; arg++)
		text_add(&args, *arg, strlen(*arg) + 1);
	line_begin(&writer.lines, "run", writer.epoch + began);
	line_number(&writer.lines, "version", RECORD_VERSION);
	line_strings(&writer.lines, "args", args.bytes, args.length);
	line_string(&writer.lines, "folder", boot->cwd);
	if (box->workspace)
		line_string(&writer.lines, "workspace", box->workspace);
	line_end(&writer.lines);
	if (!without_file)
		writer_flush(&writer);
	next_tick = began + TICK;
}

int record_timeout(void)
{
	if (next_tick == NEVER)
		return -1;
	return (int)(max(next_tick - monotonic_now() + MILLISECOND - 1, 0) / MILLISECOND);
}

static void wake_after(uint64_t bytes)
{
	__atomic_store_n(&ring->wake_at, intake.tail + bytes, __ATOMIC_SEQ_CST);
}

static void keep_ticking(void)
{
	if (next_tick == NEVER)
		next_tick = monotonic_now() + TICK;
}

bool record_drain(void)
{
	if (!ring || spoilt)
		return !spoilt;
	if (without_file)
		writer_add_sink(&writer, record_file_of_box(take(without_file)));
	spoilt = !intake_drain(&intake, ring);
	wake_after(TRAIL_RING_BYTES / 2);
	keep_ticking();
	return !spoilt;
}

bool record_tick(void)
{
	if (next_tick == NEVER || monotonic_now() < next_tick)
		return true;
	next_tick = NEVER;
	if (!writer_pending(&writer)) {
		wake_after(1);
		if (__atomic_load_n(&ring->head, __ATOMIC_SEQ_CST) == intake.tail)
			return true;
	}

	bool sound = record_drain();

	writer_flush(&writer);
	if (compaction.folder_fd >= 0 && compaction_due(&compaction, &writer))
		compact(&compaction, &writer);
	return sound;
}

void record_flush(void)
{
	if (ring && !without_file && record_drain())
		writer_flush(&writer);
}

struct text *record_begin(enum share share, const char *event)
{
	/* The sentry's events come first, as they led to this one. A tick tells of bad ones. */
	if (!ring || !record_drain())
		return NULL;
	return writer_begin(&writer, share, event, monotonic_now(), NULL);
}

void record_grant(void)
{
	writer_grant(&writer);
}

void record_end(void)
{
	writer_end(&writer);
}

void record_finish(int status, const char *failure)
{
	if (!ring || without_file)
		return;
	if (!record_drain())
		failure = "the sentry sent malformed events";

	nanos now = monotonic_now();

	writer_summarize(&writer);
	line_begin(&writer.lines, "end", writer.epoch + now);
	line_number(&writer.lines, "status", status);
	line_seconds(&writer.lines, "duration", now - began);
	if (failure)
		line_string(&writer.lines, "failure", failure);
	line_end(&writer.lines);
	writer_flush(&writer);
	for (const struct sink *at = writer.sinks; at < writer.sinks + writer.sink_count; at++) {
		if (at->lost)
			notice("the record lacks %ju of this run's events, which could not be "
			       "written: %s",
			       (uintmax_t)at->lost, strerror(at->error));
	}
	writer_free(&writer);
	munmap(take(ring), sizeof(*ring));
}
