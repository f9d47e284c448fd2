/* sentry/ptrace/text.c - gives a traced process its original text back; see docs/rewriting.md.
 *
 * A cell holds all that its patch has replaced, so the sites are mended in place, in private copies
 * of their pages. No thread may run through a site meanwhile: all that share the memory are frozen
 * first, which keeps them with the sentry, and a tracee's first stop waits for that too.
 *
 * Host syscalls: pread64, pwrite64. */
#include <string.h>

#include "base/alloc.h"
#include "platform/rewrite/format.h"
#include "sentry/machine.h"
#include "sentry/mappings.h"
#include "sentry/ptrace/ptrace.h"

#define FIRST_PAUSE   (MILLISECOND / 20)
#define LONGEST_PAUSE (20 * MILLISECOND)
/* Real programs have a few thousand. A guest can map them many times over. */
#define CELLS_MAX 65536

enum { OPCODE_JMP = 0xe9, OPCODE_MOV_EAX = 0xb8, JMP_LENGTH = 5, CMP_LENGTH = 6 };

struct site {
	uint64_t address;
	size_t length;
	uint8_t patched[8], original[8];
};

struct restoration {
	struct timer look;
	struct memory *memory; /* a reference */
	struct pid_space *pids;
	nanos pause;
};

/* Both shapes of patch end in a jump to the cell, and both originals in a constant. */
static struct site site_of(const struct lane_cell *cell, uint64_t cell_address)
{
	uint64_t after_syscall =
		cell_address + offsetof(struct lane_cell, rest) + cell->lea_displacement;
	uint64_t syscall = after_syscall - SYSCALL_LENGTH;
	bool is_mov = cell->rest[0] == OPCODE_MOV_EAX;
	struct site site = is_mov ? (struct site){ syscall - JMP_LENGTH,
						   JMP_LENGTH,
						   { OPCODE_JMP },
						   { OPCODE_MOV_EAX } }
				  : (struct site){ syscall,
						   SYSCALL_LENGTH + CMP_LENGTH,
						   { 0xeb, 0x01, 0xf4, OPCODE_JMP },
						   { 0x0f, 0x05, 0x48, 0x3d } };
	int32_t jump = (int32_t)(cell_address - (site.address + site.length));

	memcpy(site.patched + site.length - sizeof(jump), &jump, sizeof(jump));
	memcpy(site.original + site.length - sizeof(jump), cell->rest + (is_mov ? 1 : 3),
	       sizeof(jump));
	return site;
}

/* Cells outlive their text, so something else may lie at the site by now. */
static void restore_site(int memory_fd, const struct site *site)
{
	uint8_t found[sizeof(site->patched)];

	if (pread(memory_fd, found, site->length, (off_t)site->address) != (ssize_t)site->length ||
	    memcmp(found, site->patched, site->length) != 0)
		return;

	ssize_t written = pwrite(memory_fd, site->original, site->length, (off_t)site->address);

	(void)written; /* a host that forces no write leaves the patch, which still works */
}

static void restore_page_of_cells(int memory_fd, uint64_t address)
{
	struct lane_cell cells[PAGE_BYTES / sizeof(struct lane_cell)];

	if (pread(memory_fd, cells, sizeof(cells), (off_t)address) != sizeof(cells))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(cells) && cells[i].magic == LANE_CELL_MAGIC; i++) {
		const struct site site = site_of(&cells[i], address + i * sizeof(cells[0]));

		restore_site(memory_fd, &site);
	}
}

static void restore_all(struct process *p)
{
	scoped_mappings struct mappings mappings = { 0 };
	scoped_fd int memory_fd = process_open_host_file(p, HOST_PROC_MEM);
	size_t pages_left = CELLS_MAX * sizeof(struct lane_cell) / PAGE_BYTES;
	struct mapping mapping;

	if (memory_fd < 0 || mappings_read(p, &mappings))
		return;
	while (mappings_next(&mappings, &mapping)) {
		if (!rewritten_text_has_cells_at(mapping.dev, mapping.ino, mapping.offset))
			continue;
		for (uint64_t at = mapping.start; at < mapping.end && pages_left;
		     at += PAGE_BYTES) {
			restore_page_of_cells(memory_fd, at);
			pages_left--;
		}
	}
}

/* Returns whether it has come to rest, in a space that exists. */
static bool freeze(struct task *t)
{
	tracee_of(t)->frozen = true;
	if (t->state == TASK_RUNNING)
		context_interrupt(t->context);
	if (!t->context || context_lost(t->context) || t->call.stub_sleeps)
		return true;
	return context_held(t->context) && space_host_pid(context_space(t->context));
}

static void thaw(struct task *t)
{
	if (!t->tracee || !t->tracee->frozen)
		return;
	t->tracee->frozen = false;
	if (t->state == TASK_RETURNING)
		work_queue(&t->step);
}

static void look(struct timer *timer)
{
	struct restoration *job = container_of(timer, struct restoration, look);
	struct process *user = NULL;
	bool at_rest = true;

	map_for_each(t, &job->pids->tasks, struct task, link) {
		if (t->process->memory == job->memory && !t->dying) {
			at_rest &= freeze(t);
			user = process_space(t->process) ? t->process : user;
		}
	}
	if (!at_rest) {
		timer_start(timer, monotonic_now() + job->pause);
		job->pause = min(2 * job->pause, LONGEST_PAUSE);
		return;
	}
	if (user && !job->memory->original_text)
		restore_all(user);
	job->memory->original_text = true;
	map_for_each(t, &job->pids->tasks, struct task, link) {
		if (t->process->memory == job->memory)
			thaw(t);
	}
	memory_put(job->memory);
	free(job);
}

void text_restore(struct task *t)
{
	struct memory *memory = t->process->memory;

	/* The box's first task has none until its program is loaded. */
	if (!memory || memory->original_text || t->tracee->frozen)
		return;
	if (!rewritten_text_in_use()) {
		memory->original_text = true;
		return;
	}

	struct restoration *job = alloc(struct restoration);

	*job = (struct restoration){ { .fire = look }, memory, t->process->pids, FIRST_PAUSE };
	memory->refs++;
	look(&job->look);
}
