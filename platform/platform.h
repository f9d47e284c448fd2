/* platform/platform.h - how the sentry runs guest code.
 *
 * A space is a host process and a context is a host thread in it. A context is either running, or
 * held: waiting in its stub for the sentry, since its last event or since it was made. What must
 * happen inside a space is queued as orders on a held context, whose stub carries them out in turn
 * once it is let go. Everything here runs under the kernel lock. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/platforms.h"
#include "platform/stub/slot.h"

struct context;
struct space;

enum event_kind {
	EVENT_CALL = REQUEST_CALL,
	EVENT_INTERRUPT = REQUEST_INTERRUPT, /* asked for by context_interrupt() */
	EVENT_FAULT = REQUEST_FAULT,
	EVENT_REPORT = REQUEST_REPORT, /* asked for by context_run_orders() */
	EVENT_ORDER_FAILED =
		REQUEST_ORDER_FAILED, /* of context_resume(); the registers are unchanged */
	EVENT_MAP_FAILED = REQUEST_MAP_FAILED, /* see context_end_with_map(); with a `report` */
};

/* All of it comes from the guest. */
struct event {
	enum event_kind kind;
	union {
		struct {
			int64_t number;
			uint64_t args[6];
		} call;
		struct {
			/* The number that would take up the host-run wait that was cut short, or 0. */
			int64_t wait_number;
		} interrupt;
		struct {
			int64_t signal;
			uint64_t code, address, trap_number, error_code;
		} fault;
		struct {
			int64_t result; /* of the order that failed, else of the last that has one */
		} report;
	};
};

struct platform_client {
	/* The context is now held. */
	void (*event)(void *owner, const struct event *event);
	/* Its host process has died of `signal`, or never came to be. Still to be released. */
	void (*lost)(void *owner, int signal);
	/* A host process has started. */
	void (*space_born)(void);
	/* See space_tell_end(). */
	void (*space_ended)(void *listener, const struct rusage *usage);
	/* A host file has no rewritten text yet. */
	void (*want_rewrite)(int fd);
	/* By the host's word: the sentry's children, and the threads of one. Negative on failure. */
	long (*count_host_processes)(void);
	long (*count_host_threads)(pid_t host_pid);
};

struct platform_options {
	const struct platform_client *client;
	int stub_fd;
	bool lane;
	int lane_cache_fd;
	enum platform_kind kind;
	bool spread; /* start the first stub on another processor */
};

/* What every address space of a box has in common. */
struct platform_layout {
	uint64_t vdso;			/* its ELF header, or 0 */
	uint64_t stack_top, stack_room; /* a main stack may lie below here, and be this large */
	uint64_t mmap_top;		/* the host places mappings from here downwards */
	uint64_t fpu_frame_size;
};

/* Chooses the platform and starts the first stub, which inherits Landlock. Before any thread exists,
 * on the one that will run the event loop, and with every descriptor marked close-on-exec. */
void platform_spawn(const struct platform_options *options);
/* The one chosen; never PLATFORM_AUTO. */
enum platform_kind platform_kind(void);
/* Waits until contexts can be made. Without the kernel lock. */
void platform_start(void);
/* Kills every guest. */
void platform_stop(void);
const struct platform_layout *platform_layout(void);
/* Whether a range touches the stub's own. */
bool platform_reserves(uint64_t address, uint64_t length);

/* If a host file in a guest's memory map is rewritten text, the id of the file that it stands for,
 * with `*offset` made an offset in that; otherwise 0. */
uint64_t rewritten_text_origin(dev_t host_dev, ino_t host_ino, uint64_t *offset);
/* Whether a mapping of a host file at `offset` holds the cells of rewritten text. */
bool rewritten_text_has_cells_at(dev_t host_dev, ino_t host_ino, uint64_t offset);
/* Whether any guest has been given rewritten text. */
bool rewritten_text_in_use(void);

/* Contexts. A new one is held; NULL means that the box has too many. */

/* Alone in a new, empty space. */
struct context *context_new(void *owner);
/* Queues an order on `parent` that makes the new context's host thread, with `parent`'s
 * floating-point state and thread pointer. Follow it with context_run_orders(). */
struct context *context_clone(struct context *parent, enum clone_kind kind, void *owner);
void context_set_owner(struct context *context, void *owner);
/* Ends the host thread after its orders, and gives the context up. It must be held, or its space
 * killed. */
void context_release(struct context *context);

bool context_held(const struct context *context);
/* By its stub's word: whether it has dealt with the last reply, and has no new request. */
bool context_in_guest(const struct context *context);
/* Whether its host process is dead or dying. */
bool context_lost(const struct context *context);
/* Makes a running context give an event soon, and a held one as soon as it is resumed. */
void context_interrupt(struct context *context);
/* Whether that event is still to come. */
bool context_interrupted(const struct context *context);
/* Lets it go: back to the guest, or only through its orders and on to an EVENT_REPORT. */
void context_resume(struct context *context);
void context_run_orders(struct context *context);

/* Of a held context. */
void context_get_regs(struct context *context, struct guest_regs *regs);
void context_set_regs(struct context *context, const struct guest_regs *regs);
/* Sets %rax alone. */
void context_set_result(struct context *context, long result);
/* Makes the address that the queued order_map() gives the call's result, which spares the report
 * unless it fails. No signal frame may follow in this reply. False if there has to be a report. */
bool context_end_with_map(struct context *context);
/* After the report on order_fpu_fetch(): `fpu_frame_size` bytes, as a signal frame holds them. */
void context_get_fpu(const struct context *context, void *state);
/* 0 before its first moment. */
pid_t context_host_tid(const struct context *context);

/* Guest memory. Each stops at the first fault and returns how many bytes it copied. */
size_t context_copy_in(struct context *context, void *to, uint64_t from, size_t length);
size_t context_copy_out(struct context *context, uint64_t to, const void *from, size_t length);
/* How many bytes at `address` can be copied in without a host call. */
size_t context_cheap_bytes(struct context *context, uint64_t address);

/* Answers given ahead; see stub/slot.h. */

/* For the reply to the call in hand, with `*room` bytes for records, at least ANSWER_BYTES_MAX.
 * NULL if there can be none. */
struct answers *context_answers(struct context *context, size_t *room);
/* The same for the slot's delegation, with room for content. */
struct delegation *context_delegation(struct context *context, char **content, size_t *room);
/* By the guest's word. */
unsigned context_answers_used(const struct context *context);
/* Has the stub sleep at once, where it would first spin for the reply. */
void context_expect_delay(struct context *context);
/* Ends those of every context. */
void answers_revoke(void);
/* The same pair for struct known_folders. The call in hand is a readlink. */
void context_tell_plain_folder(struct context *context);
void folders_revoke(void);

/* Orders. */

#define ORDERS_FREE_FOR_SENTRY (SLOT_ORDERS - 16)

struct map_order {
	uint64_t address, length;
	int prot, flags;
	int host_fd;	  /* -1 for anonymous memory; needed only until the function returns */
	uint64_t file_id; /* see struct map_source */
	bool from_host;
	bool original_text; /* even if there is a rewritten copy */
	uint64_t offset;
	bool optional; /* its failure is none of the reply's, and it has no result */
};

/* 0 or a negative errno. -EAGAIN says that no file can be lent just now: let the context go, and try
 * again. Its result is the address. */
must_check int order_map(struct context *context, const struct map_order *map);
void order_unmap(struct context *context, uint64_t address, uint64_t length);
void order_protect(struct context *context, uint64_t address, uint64_t length, int prot);
/* Fails with -ENOMEM unless the whole range is mapped. */
void order_check_mapped(struct context *context, uint64_t address, uint64_t length);
/* Unmaps all but the stub and the vDSO. */
void order_wipe(struct context *context);
void order_zero(struct context *context, uint64_t address, uint64_t length);
/* False if the bytes do not fit the slot. Small writes always do. */
bool order_write(struct context *context, uint64_t address, const void *bytes, size_t length);
void order_set_fs_base(struct context *context, uint64_t base);
/* The floating-point state, as a signal frame holds it. Saving also resets it. */
void order_fpu_save(struct context *context, uint64_t address);
void order_fpu_load(struct context *context, uint64_t address);
void order_fpu_reset(struct context *context);
/* The same state, to and from the sentry. Putting is for a context whose last event was a report. */
void order_fpu_fetch(struct context *context);
void order_fpu_put(struct context *context, const void *state);
/* What a thread's end does to futexes: its robust list, and its tid word. Either may be 0. */
void order_release_futexes(struct context *context, uint64_t robust_list, pid_t tid,
			   uint64_t tid_word);
/* A futex call that does not wait. */
void order_futex(struct context *context, uint64_t word, int operation, uint32_t value,
		 uint32_t value2, uint64_t word2, uint32_t value3);
/* Each fails with -EAGAIN unless the word holds `expected`. context_interrupt() ends the sleep with
 * -EINTR. `flags` may have FUTEX_PRIVATE_FLAG. */
void order_futex_swap(struct context *context, uint64_t word, uint32_t expected, uint32_t desired);
void order_futex_sleep(struct context *context, uint64_t word, int flags, uint32_t expected,
		       uint32_t bitset);
/* madvise, whose failure is ignored. */
void order_advise(struct context *context, uint64_t address, uint64_t length, int advice);
/* Forgets the orders queued so far. */
void orders_cancel(struct context *context);

/* Spaces. One lasts as long as any of its contexts is unreleased. */

struct cpu_time {
	nanos user, system;
};

struct space *context_space(const struct context *context);
/* Whether a context has its memory to itself, so that a new program may take its place. */
bool context_alone(const struct context *context);
/* Only contexts that are not released by the time that it has died are `lost`. */
void space_kill(struct space *space);
/* Has `space_ended` called once the host process is gone. False if there is none to wait for. */
must_check bool space_tell_end(struct space *space, void *listener);
/* 0 before its first moment and after its death. */
pid_t space_host_pid(const struct space *space);
/* As context_copy_in() and context_copy_out(), for a space whose contexts need not be held. */
size_t space_copy_in(const struct space *space, void *to, uint64_t from, size_t length);
size_t space_copy_out(const struct space *space, uint64_t to, const void *from, size_t length);
struct cpu_time space_cpu_time(const struct space *space);
