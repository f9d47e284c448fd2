#include "netstack/rights.h"

#include <sys/resource.h>

#include "base/alloc.h"
#include "base/limits.h"
#include "base/loop.h"
#include "netstack/socket.h"

/* Lets one search serve many suspects. */
#define SEARCH_DELAY (2 * MILLISECOND)

static size_t files_in_flight;
static struct list suspects;

static struct rights *rights_new(size_t capacity)
{
	return alloc_zeroed(sizeof(struct rights) + capacity * sizeof(struct file *));
}

static void rights_add(struct rights *rights, struct file *file)
{
	rights->files[rights->count++] = file_get(file);
	file->in_flight++;
	files_in_flight++;
}

static bool too_many_in_flight(struct task *t)
{
	if (files_in_flight > bounded(FD_LIMIT, 512))
		return true;
	return files_in_flight > task_rlimit(t, RLIMIT_NOFILE) &&
	       !creds_capable(task_creds(t), CAP_SYS_RESOURCE);
}

int rights_from_fds(struct task *t, const int *fds, size_t count, struct rights **made)
{
	const struct fd_table *table = task_files(t);

	for (size_t i = 0; i < count; i++) {
		if (!fd_table_peek(table, fds[i], NULL))
			return -EBADF;
	}
	if (too_many_in_flight(t))
		return -ETOOMANYREFS;
	*made = rights_new(count);
	for (size_t i = 0; i < count; i++)
		rights_add(*made, fd_table_peek(table, fds[i], NULL));
	return 0;
}

struct rights *rights_copy(const struct rights *rights)
{
	struct rights *copy = rights_new(rights->count);

	for (size_t i = 0; i < rights->count; i++)
		rights_add(copy, rights->files[i]);
	return copy;
}

static void drop_files(struct rights *rights)
{
	while (rights->count) {
		struct file *file = rights->files[--rights->count];

		file->in_flight--;
		files_in_flight--;
		file_put(file);
	}
}

void rights_free(struct rights *rights)
{
	static struct list doomed;
	static bool draining;

	if (!rights)
		return;
	list_remove(&rights->link);
	list_append(&doomed, &rights->link);
	if (draining)
		return;
	draining = true;
	while ((rights = list_first(&doomed, struct rights, link))) {
		list_remove(&rights->link);
		drop_files(rights);
		free(rights);
	}
	draining = false;
}

void rights_move(struct rights *rights, struct rights_holder *holder)
{
	list_remove(&rights->link);
	if (holder)
		list_append(&holder->queued, &rights->link);
}

static bool is_stranded(const struct file *file)
{
	return file->refs == file->in_flight;
}

static void move_holder(struct rights_holder *holder, struct list *to)
{
	list_remove(&holder->link);
	list_append(to, &holder->link);
}

/* Calls `visit` for each stranded socket that waits in one on `holders`. The list may grow. */
static void visit_held(struct list *holders,
		       void (*visit)(struct rights_holder *held, struct list *holders))
{
	for (struct rights_holder *holder = list_first(holders, struct rights_holder, link); holder;
	     holder = list_next(holders, holder, struct rights_holder, link)) {
		list_for_each(rights, &holder->queued, struct rights, link) {
			for (size_t i = 0; i < rights->count; i++) {
				struct file *file = rights->files[i];

				if (file_socket(file) && is_stranded(file))
					visit(&file_socket(file)->holder, holders);
			}
		}
	}
}

static void enlist(struct rights_holder *holder, struct list *unproven)
{
	holder->unproven = true;
	holder->found_refs = 0;
	move_holder(holder, unproven);
}

static void count_reference(struct rights_holder *held, struct list *unproven)
{
	if (!held->unproven)
		enlist(held, unproven);
	held->found_refs++;
}

static void prove_reachable(struct rights_holder *held, struct list *reachable)
{
	if (!held->unproven)
		return;
	held->unproven = false;
	move_holder(held, reachable);
}

/* Emptying their messages closes the sockets. They are pinned meanwhile, to keep the lists still. */
static void release_unreachable(struct list *unreachable)
{
	struct rights_holder *next;

	list_for_each(holder, unreachable, struct rights_holder, link)
		file_get(holder->file);
	list_for_each(holder, unreachable, struct rights_holder, link) {
		list_for_each(rights, &holder->queued, struct rights, link)
			drop_files(rights);
	}
	while ((next = list_first(unreachable, struct rights_holder, link))) {
		list_remove(&next->link);
		file_put(next->file);
	}
}

/* Among all that the suspects lead to, a socket is reachable if a reference to it comes from
 * elsewhere, or if a reachable one holds it. */
static void search(struct timer *timer)
{
	struct list unproven = { 0 }, reachable = { 0 };

	list_for_each(holder, &suspects, struct rights_holder, link) {
		list_remove(&holder->link);
		if (is_stranded(holder->file))
			enlist(holder, &unproven);
	}
	visit_held(&unproven, count_reference);
	list_for_each(holder, &unproven, struct rights_holder, link) {
		if (holder->found_refs < holder->file->refs)
			prove_reachable(holder, &reachable);
	}
	visit_held(&reachable, prove_reachable);
	list_for_each(holder, &reachable, struct rights_holder, link)
		list_remove(&holder->link);
	release_unreachable(&unproven);
}

void rights_suspect(struct rights_holder *holder)
{
	static struct timer timer = { .fire = search };

	if (list_empty(&holder->queued) || list_linked(&holder->link))
		return;
	list_append(&suspects, &holder->link);
	if (!timer_running(&timer))
		timer_start(&timer, monotonic_now() + SEARCH_DELAY);
}

void rights_holder_closed(struct rights_holder *holder)
{
	list_remove(&holder->link);
	holder->file = NULL;
}
