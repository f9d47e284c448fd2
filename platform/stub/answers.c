/* platform/stub/answers.c - uses the answers that came with the last reply; see slot.h.
 * Whatever does not fit one exactly, a bad pointer too, goes to the sentry as usual. */
#include <linux/fcntl.h>
#include <linux/stat.h>

#include "platform/stub/stub.h"

#define HARMLESS_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH)

static void ask(struct stat_question *asked, int fd, uint64_t path_at, uint64_t out, uint32_t flags,
		uint16_t size)
{
	asked->fd = fd;
	asked->path_at = path_at;
	asked->out = out;
	asked->flags = flags;
	asked->size = size;
}

bool stat_decode(const struct guest_regs *regs, struct stat_question *asked)
{
	switch (regs->rax) {
	case __NR_stat:
	case __NR_lstat:
		ask(asked, AT_FDCWD, regs->rdi, regs->rsi, 0, STAT_BYTES);
		return regs->rdi;
	case __NR_fstat:
		ask(asked, (int)regs->rdi, 0, regs->rsi, AT_EMPTY_PATH, STAT_BYTES);
		return true;
	case __NR_newfstatat:
		ask(asked, (int)regs->rdi, regs->rsi, regs->rdx, regs->r10, STAT_BYTES);
		return !(asked->flags & ~HARMLESS_FLAGS);
	case __NR_statx:
		ask(asked, (int)regs->rdi, regs->rsi, regs->r8, regs->rdx, STATX_BYTES);
		return !(asked->flags & ~(HARMLESS_FLAGS | AT_STATX_DONT_SYNC)) &&
		       !(regs->r10 & STATX__RESERVED);
	default:
		return false;
	}
}

bool stat_copy_path(struct stat_question *asked)
{
	char *path = asked->path;

	path[0] = '\0';

	long length = asked->path_at ? guarded_copy_string(path, (char *)asked->path_at,
							   sizeof(asked->path))
				     : 1;

	return length > 0 && !path[length - 1] && (*path || asked->flags & AT_EMPTY_PATH);
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	while (*prefix && *prefix == *text)
		prefix++, text++;
	return *prefix ? NULL : text;
}

static const struct answer *answer_at(const struct answers *answers, uint32_t offset)
{
	return (const struct answer *)(answers->records + offset);
}

/* They come in the order in which they are expected, so none is looked at twice. */
static const struct answer *find(struct thread *thread, const char *path)
{
	const struct answers *answers = thread->answers;
	const char *name = after(path, answers->records);

	while (name && thread->next_answer < answers->length) {
		const struct answer *answer = answer_at(answers, thread->next_answer);
		const char *rest = after(name, answer->bytes + answers->result_size);

		thread->next_answer += answer->size;
		if (rest && !*rest)
			return answer;
	}
	return NULL;
}

static bool answer_stat(struct thread *thread)
{
	const struct answers *answers = thread->answers;
	struct stat_question asked;

	if (!stat_decode(&thread->regs, &asked) || asked.fd != answers->fd ||
	    asked.size != answers->result_size || !stat_copy_path(&asked))
		return false;

	const struct answer *answer = find(thread, asked.path);

	return answer && !guarded_copy((void *)asked.out, answer->bytes, asked.size);
}

bool answer_here(struct thread *thread)
{
	const struct answers *answers = thread->answers;

	if (!answers || answers->epoch != __atomic_load_n(&box_words()->epoch, __ATOMIC_ACQUIRE) ||
	    __builtin_ia32_rdtsc() - thread->posted > ANSWER_LIFE_TICKS || !answer_stat(thread))
		return false;
	thread->answers_used++;
	thread->regs.rax = 0;
	return true;
}

void keep_answers(struct thread *thread, unsigned flags)
{
	if ((flags & (REPLY_ANSWERS | REPLY_REGS)) != REPLY_ANSWERS)
		return;
	thread->answers = (struct answers *)(thread->slot->data + thread->slot->reply.answers_at);
	thread->next_answer = thread->answers->first;
	thread->answers_used = 0;
}

void drop_answers(struct thread *thread)
{
	if (thread->answers)
		WRITE_ONCE(thread->slot->answers_used, thread->answers_used);
	thread->answers = NULL;
}
