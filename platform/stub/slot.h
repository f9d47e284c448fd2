/* platform/stub/slot.h - the memory through which a stub and the sentry talk. Freestanding.
 *
 * Each guest thread has a slot. The stub fills in a request and raises `request.count`; the sentry
 * fills in a reply and sets `reply.count` to match. A worker that watches the slot sees the change
 * by itself, or is woken through `bell`. Without one, the stub rings the doorbell, which is the
 * platform's: a seccomp notification, or else a futex.
 *
 * A guest can write any of this at any time. The sentry reads a field once, checks its copy, and
 * keeps its own record of all that it wrote. */
#pragma once

#include "base/util.h"
#include "platform/stub/layout.h"

/* In the order of a signal frame's. */
struct guest_regs {
	uint64_t r8, r9, r10, r11, r12, r13, r14, r15;
	uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, rflags;
};

enum request_kind {
	REQUEST_CALL = 1,
	REQUEST_INTERRUPT,
	REQUEST_FAULT,
	REQUEST_REPORT,
	REQUEST_ORDER_FAILED,
	REQUEST_MAP_FAILED,
	REQUEST_BROKEN, /* the stub itself has faulted */
};

/* One cache line, written by the stub. */
struct request {
	uint32_t count;
	uint8_t kind;
	uint8_t window_count;
	uint16_t cpu;
	uint64_t words[7]; /* as in struct event */
};

/* One that yields is awake, but may not have a processor, so it is no use spinning for it. */
enum worker_state { WORKER_NONE, WORKER_ASLEEP, WORKER_YIELDING, WORKER_RUNNING };
enum stub_state { STUB_RUNNING, STUB_YIELDING, STUB_ASLEEP };

enum reply_flag {
	REPLY_RESULT = 1,
	REPLY_REGS = 2,
	REPLY_REPORT = 4,
	REPLY_ANSWERS = 8,
	REPLY_PLAIN_FOLDER = 16,
	REPLY_DELEGATION = 32,
	REPLY_MAP = 64, /* the result is that of the orders */
};

/* One cache line, written by the sentry. */
struct reply {
	uint32_t count;
	uint32_t interrupt; /* come back before running any guest code */
	uint32_t worker_state;
	uint32_t worker_cpu;
	uint32_t parked; /* the count of a request whose reply will take a while */
	uint16_t flags;
	uint16_t order_count;
	int64_t result;
	uint32_t answers_at; /* in the slot's data */
	uint32_t folder_epoch;
};

/* A piece of guest memory that a call is expected to use. The stub has copied it to `offset` in
 * the slot's data if it is readable, and has tried a write on each of its pages if writable. */
struct window {
	uint64_t address;
	uint32_t length;
	uint32_t offset : 30;
	uint32_t readable : 1;
	uint32_t writable : 1;
};

enum clone_kind {
	CLONE_KIND_FORK,   /* a copy of the memory */
	CLONE_KIND_SHARED, /* the same memory, in a process of its own */
	CLONE_KIND_THREAD,
};

enum order_op {
	ORDER_WRITE = 1, /* address, length, offset in the slot's data */
	ORDER_MAP,	 /* mmap's six */
	ORDER_TRY_MAP,	 /* the same, and it never fails */
	ORDER_MAP_TEXT, /* the same, then the cache entry's descriptor, cells_size, cells_below_text */
	ORDER_CLOSE,	/* descriptor; runs even after a failure */
	ORDER_UNMAP,	/* address, length */
	ORDER_PROTECT,	    /* address, length, prot */
	ORDER_CHECK_MAPPED, /* address, length */
	ORDER_WIPE,
	ORDER_ZERO,	   /* address, length */
	ORDER_SET_FS_BASE, /* base */
	ORDER_FPU_SAVE,	   /* address */
	ORDER_FPU_LOAD,	   /* address */
	ORDER_FPU_RESET,
	ORDER_RELEASE_FUTEXES, /* robust list, tid, tid word */
	ORDER_FUTEX,	       /* futex's six */
	ORDER_FUTEX_SWAP,      /* word, expected, desired */
	ORDER_FUTEX_SLEEP,     /* word, operation, expected, bitset */
	ORDER_ADVISE,	       /* address, length, advice; it never fails */
	ORDER_CLONE,	       /* host flags, the child's slot, its cookie */
	ORDER_EXIT,
};

struct order {
	uint64_t op;
	uint64_t arg[9];
};

#define STAT_BYTES  144
#define STATX_BYTES 256

enum delegated_right {
	MAY_READ = 1, /* read, pread and lseek, and the question whether it is a terminal */
	MAY_CLOSE = 2,
	MAY_LOCK = 4,	     /* F_SETLK and F_SETLKW; never with another right */
	MAY_END_LISTING = 8, /* getdents64 gives 0 */
};

#define DELEGATION_VALUE    ((1UL << 62) - 1)
#define DELEGATION_CLOSED   (1UL << 62)
#define DELEGATION_RECALLED (1UL << 63)
#define DELEGATED_LOCKS	    10

struct delegated_lock {
	int16_t type;
	int64_t start, length;
};

/* Comes with a reply, and lets the stub serve some calls on `fd`: until the thread's next request,
 * until the sentry recalls it, or for ANSWER_LIFE_TICKS. Each side changes `state` atomically, so a
 * call either counts before the recall or goes to the sentry. See sentry/delegation.h. */
struct delegation {
	uint64_t state; /* the position, or else the number of `locks`, under the two flags */
	int32_t fd;
	uint16_t rights;
	uint16_t stat_size;		     /* STAT_BYTES, STATX_BYTES or 0 */
	uint32_t content_at, content_length; /* the file's first bytes, in the slot's data */
	uint64_t end;			     /* of the file, or UINT64_MAX */
	uint32_t reads, bytes_read;
	union {
		char stat[STATX_BYTES];
		struct delegated_lock locks[DELEGATED_LOCKS];
	};
};

#define SLOT_WINDOWS 8
#define SLOT_ORDERS  96
/* Windows fill the data from its start up to this; the rest is for the sentry's own writes. */
#define SLOT_WINDOW_BYTES (96 * KIB)

struct slot {
	struct request request;
	struct reply reply __attribute__((aligned(128)));
	uint32_t bell __attribute__((aligned(128)));
	uint32_t stub_state;   /* it sleeps on `reply.count` */
	uint32_t answers_used; /* of the last that were given */
	struct window windows[SLOT_WINDOWS] __attribute__((aligned(64)));
	struct guest_regs regs __attribute__((aligned(64)));
	uint32_t finished; /* the count of the last reply that has led back to the guest */
	struct delegation delegation __attribute__((aligned(64)));
	struct order orders[SLOT_ORDERS] __attribute__((aligned(64)));
	char data[] __attribute__((aligned(64)));
};

#define SLOT_DATA_BYTES (SLOT_BYTES - sizeof(struct slot))

_Static_assert(sizeof(struct request) == 64, "a request is one cache line");
_Static_assert(offsetof(struct slot, reply.interrupt) == SLOT_INTERRUPT, "entry.S reads it");

/* The doorbell is close(DOORBELL_FD, slot, cookie), where the cookie is 0 but for a new thread's
 * first ring. */
#define DOORBELL_FD 0x7fffffffU

/* On the ptrace platform, that is for first rings alone. The others set a slot's bit, then that of
 * its group of 64, and raise `rings`, which the sentry waits on. */
struct doorbell {
	uint32_t rings;
	uint64_t groups[SLOT_COUNT / 64 / 64];
	uint64_t slots[SLOT_COUNT / 64];
};

/* What all slots of a box have in common. The template makes no calls, so the data of its slot,
 * the first, is free for this. */
struct box_words {
	uint32_t epoch;	       /* see struct answers */
	uint32_t folder_epoch; /* see struct known_folders */
	struct doorbell doorbell __attribute__((aligned(64)));
};

/* Results that come with a reply, for calls that may follow it: the stat of some files.
 * They hold until the thread's next request, until the box's `epoch` is another, or for
 * ANSWER_LIFE_TICKS, some milliseconds. The sentry raises the epoch before any call, of any thread,
 * that could change one. So the stub gives just what the sentry would. */
struct answers {
	uint32_t epoch;
	int32_t fd;	      /* the calls' first argument */
	uint16_t result_size; /* STAT_BYTES or STATX_BYTES */
	uint32_t first,
		length; /* in `records`, where a string that starts every path comes first */
	char records[] __attribute__((aligned(8)));
};

struct answer {
	uint64_t size; /* of the whole */
	char bytes[];  /* the result, then the rest of the path */
};

#define ANSWER_PATH_BYTES 512
#define ANSWER_BYTES_MAX  1024 /* the string, or one answer */
#define ANSWER_LIFE_TICKS 25000000

#define KNOWN_FOLDERS	   8
#define KNOWN_FOLDER_BYTES 128

/* REPLY_PLAIN_FOLDER says that the path of a readlink is absolute, and leads to a folder through
 * folders alone. The stub keeps a few such, and fails a readlink of any part of one by itself, until
 * the box's `folder_epoch` is another or for ANSWER_LIFE_TICKS. */
struct known_folders {
	uint32_t epoch;
	uint32_t count; /* ever, so that the oldest makes room */
	uint64_t since;
	char paths[KNOWN_FOLDERS][KNOWN_FOLDER_BYTES];
};

/* What the first stub sends, along with any listener, before any guest has run. */
struct stub_facts {
	uint64_t vdso, vdso_start, vdso_end;
	uint64_t stack_top, mmap_top;
	uint64_t fpu_frame_size;
};

/* What the first stub finds open. The listener may be left to it to make.
 * An argument tells it that the platform is ptrace. */
#define STUB_SLOTS_FD	 0
#define STUB_SOCKET_FD	 1
#define STUB_LISTENER_FD 2

/* The guests' table is grown to hold this many: the loans, one more while it replaces another,
 * and the ptrace platform's socket. */
#define STUB_FD_LIMIT 512
#define LOAN_PLACES   (STUB_FD_LIMIT - 2)
#define LENDER_FD     (STUB_FD_LIMIT - 1)

/* Wakes a thread out of guest code. Ignored by default, so a stray one is harmless. */
#define KICK_SIGNAL 23 /* SIGURG */

/* How long each side looks for the other's word before it sleeps, in time stamp counter ticks:
 * some tens of microseconds. */
#define PATIENCE_TICKS 150000

/* The processor that this thread is on, from the segment limit where Linux keeps it. */
static inline uint32_t current_cpu(void)
{
	uint32_t limit = 0;

	__asm__ volatile("lsl %1, %0" : "+r"(limit) : "r"(0x7b) : "cc");
	return limit & 0xfff;
}
