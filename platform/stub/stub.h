/* platform/stub/stub.h - the stub: the code that Turret keeps in every guest process.
 *
 * It passes calls, faults and interrupts to the sentry, and carries out the sentry's orders. It
 * decides nothing, and nothing trusts it. It has no libc, and uses no vector register, so that a
 * guest's floating-point state simply stays in the processor while the stub runs. Each thread has
 * a stack of the stub's own, which is also its alternate signal stack on the host. */
#pragma once

#include <asm/unistd.h>

#include "platform/stub/slot.h"

#pragma GCC visibility push(hidden)

/* At the top of each thread's area; %gs points here, and the stack starts below. */
struct thread {
	void (*lane_entry)(void);
	void (*lane_entry_cmp)(void);
	struct thread *self;
	struct slot *slot;
	struct guest_regs regs;
	uint64_t operand, after_cmp;   /* for bare_syscall */
	uint32_t number;	       /* of the slot */
	uint32_t count;		       /* of the last request */
	uint32_t read_reach;	       /* how much of a buffer to read into is worth a window */
	uint64_t posted;	       /* when the last request was made */
	const struct answers *answers; /* or NULL */
	uint32_t next_answer, answers_used;
	bool delegated;		/* the last reply came with the slot's delegation */
	uint64_t eintr_at;	/* where the guest went on with the sentry's last EINTR */
	struct request request; /* the next, while it is put together */
	struct known_folders folders;
} __attribute__((aligned(64)));

_Static_assert(offsetof(struct thread, self) == THREAD_SELF, "entry.S reads it");
_Static_assert(offsetof(struct thread, slot) == THREAD_SLOT, "entry.S reads it");
_Static_assert(offsetof(struct thread, regs) == THREAD_REGS, "entry.S reads it");
_Static_assert(offsetof(struct thread, operand) == THREAD_OPERAND, "entry.S reads it");
_Static_assert(offsetof(struct thread, after_cmp) == THREAD_AFTER_CMP, "entry.S reads it");

static inline struct thread *thread_at(uint32_t number)
{
	return (struct thread *)(STUB_IMAGE - (uint64_t)number * THREAD_BYTES) - 1;
}

static inline struct thread *this_thread(void)
{
	struct thread *thread;

	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
	return thread;
}

static inline struct box_words *box_words(void)
{
	return (struct box_words *)((struct slot *)STUB_SLOTS)->data;
}

/* Set once, by the first stub. */
extern struct stub_facts facts;
extern uint64_t fpu_features;
extern bool on_ptrace;

static inline long host_call6(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
			      uint64_t e, uint64_t f)
{
	register uint64_t r10 __asm__("r10") = d;
	register uint64_t r8 __asm__("r8") = e;
	register uint64_t r9 __asm__("r9") = f;

	/* The mark must not outlive the call, or a guest's next one could carry it. */
	__asm__ volatile("syscall; xor %%r9d, %%r9d"
			 : "+a"(number), "+r"(r9)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
			 : "rcx", "r11", "memory", "cc");
	return number;
}

static inline long host_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	return host_call6(number, a, b, c, d, 0, STUB_MARK);
}

static inline long host_mmap(uint64_t address, uint64_t length, uint64_t prot, uint64_t flags,
			     uint32_t fd, uint64_t offset)
{
	return host_call6(__NR_mmap, address, length, prot, flags, (STUB_MARK & ~0xffffffffUL) | fd,
			  offset);
}

/* entry.S */

extern const char stub_code_start[], stub_code_end[], resume_start[], resume_end[];
extern const char guarded_start[], guarded_end[], guarded_fault[];
extern const char bare_syscall[], bare_compare[], bare_return[];
extern const char lone_syscall[];

void lane_entry(void);
void lane_entry_cmp(void);
/* Goes on with the guest at `this_thread()->regs`. */
no_return void resume_guest(void);
void signal_return(void);
/* The child calls thread_main() on the stack of slot `child`. */
long clone_thread(uint64_t flags, struct thread *stack, uint64_t parent, uint64_t child,
		  uint64_t cookie);
no_return void enter_thread(struct thread *stack, uint64_t number, uint64_t cookie);

/* A wait without a timeout, which gives -EINTR once the sentry wants the thread back. */
long futex_sleep(uint64_t word, int operation, uint32_t expected, uint32_t bitset);
extern const char sleep_start[], sleep_end[];

/* These touch guest memory, and give -EFAULT where that faults. */
long guarded_copy(void *to, const void *from, size_t length);
/* The bytes copied, with the NUL if there was one within `limit`. */
long guarded_copy_string(char *to, const char *from, size_t limit);
long guarded_zero(void *to, size_t length);
/* A write that changes nothing. */
long guarded_touch(void *byte);
/* The old value. */
long guarded_swap(uint32_t *word, uint32_t expected, uint32_t desired);
long guarded_xsave(void *area, uint64_t features);
long guarded_xrstor(const void *area, uint64_t features);
long guarded_fxrstor(const void *area);

/* start.c */
no_return void stub_main(uint64_t *stack);
no_return void thread_main(uint64_t number, uint64_t cookie);

/* lender.c */

/* `fd` is -1 for none. */
long send_packet(int socket, const void *bytes, size_t size, int fd);
/* Starts by sending its pid. */
no_return void lender_serve(int32_t pid);

/* exchange.c */
no_return void exit_thread(void);
void ring_doorbell(struct thread *thread, uint64_t cookie);
/* Each returns once the guest may go on. */
void follow_replies(struct thread *thread);
void ask_sentry(struct thread *thread, enum request_kind kind);

/* traps.c */
void on_host_signal(int signal, void *info, void *context);
void on_lane_call(void);
void on_lane_call_cmp(void);
void on_interrupt(void);

/* answers.c */

struct stat_question {
	int fd;
	uint64_t path_at, out; /* `path_at` is 0 for the descriptor itself */
	uint32_t flags;
	uint16_t size;
	char path[ANSWER_PATH_BYTES];
};

/* Whether the call is a plain one of the stat family. The second then fills in `path`. */
bool stat_decode(const struct guest_regs *regs, struct stat_question *asked);
bool stat_copy_path(struct stat_question *asked);
/* Whether the thread's call is now done, without the sentry. */
bool answer_here(struct thread *thread);
void keep_answers(struct thread *thread, unsigned reply_flags);
void drop_answers(struct thread *thread);

/* delegation.c: as answer_here(). */
bool serve_delegated(struct thread *thread);

/* folders.c */
bool answer_readlink_here(struct thread *thread);
void keep_folder(struct thread *thread);

/* shapes.c */
void open_windows(struct thread *thread);
void note_bytes_read(struct thread *thread, size_t length);

/* orders.c: returns the first failure, or else the last result. */
long run_orders(struct thread *thread, unsigned count);

/* fpu.c */
void fpu_init(void);
long fpu_save(void *area);
long fpu_load(const void *area);
void fpu_reset(void);

/* futexes.c */
void release_futexes(uint64_t robust_list, uint32_t tid, uint64_t tid_word);
long futex_swap(uint64_t word, uint32_t expected, uint32_t desired);

#pragma GCC visibility pop
