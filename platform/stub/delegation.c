/* platform/stub/delegation.c - serves calls on a delegated descriptor; see slot.h.
 * Whatever is not plain, a bad pointer too, goes to the sentry as usual. */
#include <asm/errno.h>
#include <asm/ioctls.h>
#include <linux/fcntl.h>
#include <linux/fs.h>

#include "platform/stub/stub.h"

#define USER_ADDRESS_END 0x7ffffffff000UL

/* A call that is served here leaves `state` as the next value of the delegation's own. */
struct outcome {
	uint64_t state;
	long result;
};

/* How much a read from `position` gives, having copied it; -1 if that is not known here. */
static long copy_content(const struct thread *thread, uint64_t position)
{
	const struct delegation *held = &thread->slot->delegation;
	const uint64_t buffer = thread->regs.rsi, count = thread->regs.rdx;

	if (buffer >= USER_ADDRESS_END || count >= USER_ADDRESS_END - buffer ||
	    position > DELEGATION_VALUE)
		return -1;
	if (position >= held->end)
		return 0;

	const uint64_t length = min(count, held->end - position);

	if (position + length > held->content_length ||
	    guarded_copy((void *)buffer, thread->slot->data + held->content_at + position, length))
		return -1;
	return (long)length;
}

static bool serve_read(const struct thread *thread, struct outcome *next)
{
	const bool moves = thread->regs.rax == __NR_read;

	next->result = copy_content(thread, moves ? next->state : thread->regs.r10);
	next->state += moves ? next->result : 0;
	return next->result >= 0;
}

static bool serve_seek(const struct guest_regs *regs, struct outcome *next)
{
	const uint32_t whence = regs->rdx;

	next->state = regs->rsi + (whence == SEEK_CUR ? next->state : 0);
	next->result = (long)next->state;
	return (whence == SEEK_SET || whence == SEEK_CUR) && next->state <= DELEGATION_VALUE;
}

static bool serve_stat(const struct thread *thread)
{
	const struct delegation *held = &thread->slot->delegation;
	struct stat_question asked;

	return stat_decode(&thread->regs, &asked) && asked.fd == held->fd &&
	       asked.size == held->stat_size && stat_copy_path(&asked) && !*asked.path &&
	       !guarded_copy((void *)asked.out, held->stat, asked.size);
}

static bool serve_lock(const struct thread *thread, struct outcome *next)
{
	const uint32_t command = thread->regs.rsi;
	struct flock lock;

	if ((command != F_SETLK && command != F_SETLKW) || next->state >= DELEGATED_LOCKS ||
	    guarded_copy(&lock, (void *)thread->regs.rdx, sizeof(lock)) ||
	    (lock.l_type != F_RDLCK && lock.l_type != F_WRLCK && lock.l_type != F_UNLCK) ||
	    lock.l_whence != SEEK_SET || (uint64_t)(lock.l_start | lock.l_len) > DELEGATION_VALUE)
		return false;
	thread->slot->delegation.locks[next->state++] =
		(struct delegated_lock){ lock.l_type, lock.l_start, lock.l_len };
	return true;
}

static bool serve(const struct thread *thread, unsigned rights, struct outcome *next)
{
	const struct guest_regs *regs = &thread->regs;

	switch (regs->rax) {
	case __NR_read:
	case __NR_pread64:
		return rights & MAY_READ && serve_read(thread, next);
	case __NR_lseek:
		return rights & MAY_READ && serve_seek(regs, next);
	case __NR_ioctl:
		next->result = -ENOTTY;
		return rights & MAY_READ && (uint32_t)regs->rsi == TCGETS;
	case __NR_getdents64:
		return rights & MAY_END_LISTING;
	case __NR_close:
		next->state |= DELEGATION_CLOSED;
		return rights & MAY_CLOSE;
	case __NR_fcntl:
		return rights & MAY_LOCK && serve_lock(thread, next);
	default:
		return serve_stat(thread);
	}
}

bool serve_delegated(struct thread *thread)
{
	struct delegation *held = &thread->slot->delegation;
	const bool reads = thread->regs.rax == __NR_read || thread->regs.rax == __NR_pread64;

	if (!thread->delegated || (int)thread->regs.rdi != held->fd ||
	    __builtin_ia32_rdtsc() - thread->posted > ANSWER_LIFE_TICKS)
		return false;

	uint64_t state = __atomic_load_n(&held->state, __ATOMIC_ACQUIRE);
	struct outcome next = { state, 0 };

	if (state > DELEGATION_VALUE || !serve(thread, held->rights, &next) ||
	    !__atomic_compare_exchange_n(&held->state, &state, next.state, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_RELAXED))
		return false;
	held->reads += reads;
	held->bytes_read += reads ? next.result : 0;
	thread->regs.rax = next.result;
	return true;
}
