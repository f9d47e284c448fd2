/* platform/stub/folders.c - the paths that a thread knows to be plain folders; see slot.h.
 * realpath() asks of each folder on a path whether it is a link, and asks again for the next path. */
#include <asm/errno.h>

#include "platform/stub/stub.h"

static uint32_t folder_epoch(void)
{
	return __atomic_load_n(&box_words()->folder_epoch, __ATOMIC_ACQUIRE);
}

static bool still_true(const struct known_folders *known)
{
	return known->count && known->epoch == folder_epoch() &&
	       __builtin_ia32_rdtsc() - known->since <= ANSWER_LIFE_TICKS;
}

/* Whether `path` is `whole`, or a folder on the way there. */
static bool leads_to(const char *path, const char *whole)
{
	while (*path && *path == *whole)
		path++, whole++;
	return !*path && (!*whole || *whole == '/');
}

static char *place_for(struct known_folders *known, const char *path)
{
	for (uint32_t i = 0; i < known->count && i < KNOWN_FOLDERS; i++) {
		if (leads_to(known->paths[i], path))
			return known->paths[i];
	}
	return known->paths[known->count++ % KNOWN_FOLDERS];
}

void keep_folder(struct thread *thread)
{
	const struct slot *slot = thread->slot;
	struct known_folders *known = &thread->folders;
	uint32_t length = slot->windows[0].length;

	if (!thread->request.window_count || !slot->windows[0].readable ||
	    length > KNOWN_FOLDER_BYTES)
		return;
	if (!still_true(known) || known->epoch != slot->reply.folder_epoch) {
		known->count = 0;
		known->epoch = slot->reply.folder_epoch;
		known->since = thread->posted;
	}
	__builtin_memcpy(place_for(known, slot->data), slot->data, length);
}

bool answer_readlink_here(struct thread *thread)
{
	const struct known_folders *known = &thread->folders;
	struct guest_regs *regs = &thread->regs;
	char path[KNOWN_FOLDER_BYTES];

	if ((regs->rax != __NR_readlink && regs->rax != __NR_readlinkat) || !still_true(known))
		return false;

	uint64_t address = regs->rax == __NR_readlink ? regs->rdi : regs->rsi;
	long length = guarded_copy_string(path, (char *)address, sizeof(path));

	if (length < 2 || path[length - 1])
		return false;
	for (uint32_t i = 0; i < known->count && i < KNOWN_FOLDERS; i++) {
		if (leads_to(path, known->paths[i])) {
			regs->rax = -EINVAL;
			return true;
		}
	}
	return false;
}
