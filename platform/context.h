/* platform/context.h - contexts and spaces, as the platform's own files see them.
 * Everything here is the sentry's private record; `slot` alone is shared with guests. */
#pragma once

#include "base/loop.h"
#include "base/map.h"
#include "platform/platform.h"

#define LOANS_PER_CONTEXT 8

struct space {
	pid_t host_pid;
	struct map_link link; /* by host pid, while it has one */
	struct list contexts;
	struct context *leader;
	void *end_listener;
	bool shares_memory, killed, dead;
};

/* Lives as long as the sentry, and is used again with its slot. */
struct context {
	uint32_t number;
	struct slot *slot;
	struct worker *worker;
	struct list queue_link; /* among the free, the unborn or the exiting */
	struct space *space;	/* NULL while free */
	struct list space_link;
	void *owner;
	bool held, released, interrupt;

	/* Its birth */
	uint64_t cookie; /* 0 once the host thread has shown itself */
	pid_t host_tid;
	bool may_exist;	    /* a clone for it has been let through */
	pid_t reported_pid; /* what its parent says that clone gave */

	/* The clone that it has been ordered to make */
	struct context *child;
	uint64_t child_flags, child_cookie;
	struct list withheld_link; /* while its reply waits for the platform */

	/* The request in hand, and the reply to it so far */
	uint32_t count;
	unsigned window_count;
	struct window windows[SLOT_WINDOWS];
	unsigned reply_flags, order_count;
	long result;
	size_t data_used, answers_at;
	struct list answers_link;
	struct order last_order;
	unsigned loan_count;
	bool unreported;
	struct loan *loans[LOANS_PER_CONTEXT];
};

extern struct platform_options platform;
extern struct box_words *box_words; /* shared with guests */

/* platform/slots.c */

/* Makes the slots' memory, and returns its descriptor. */
int slots_init(void);
/* NULL for a number that is not in use. */
struct context *context_at(uint64_t number);
/* In `space`, or with NULL as the leader of a new one. */
struct context *context_allocate(struct space *space, void *owner);
void context_free(struct context *context);
/* Frees it once its host thread is gone. */
void context_free_later(struct context *context);

/* platform/exchange.c */

/* If the stub has made a new request, hands it to the owner. */
void context_take_request(struct context *context);
/* The same for a slot that has rung the doorbell, which also gets a worker. */
void context_answer_ring(struct context *context);
/* Lets the stub see the reply. */
void context_post_reply(struct context *context);

/* platform/orders.c */

void order_add(struct context *context, struct order order);

/* platform/spaces.c */

/* Makes the first stub's slot ready, before it starts. */
struct context *template_prepare(void);
void template_started(pid_t first_stub);
bool spare_awaits_consent(void);
bool is_template(const struct context *context);
void template_reported(long result);
/* Whether a clone that the kernel says `tid` is making may go on. If not, it is to give EINTR. */
bool clone_consent(pid_t tid, uint64_t flags, uint64_t parent_number);
/* The parent has reported on its clone. */
void clone_settle(struct context *parent, long result);
/* Whether the kernel's word that `tid` rang with `cookie` makes it this context's thread. */
bool context_identify(struct context *context, pid_t tid, uint64_t cookie);
void spaces_reap(void);
/* How many have a host pid. */
size_t spaces_on_host(void);

/* platform/doubts.c */

/* For a released context whose clone was let through, and is not known to have made anything. */
void context_doubt(struct context *context);
void doubts_sweep_soon(void);

/* platform/workers.c */

void workers_init(void);
/* Has a worker watch the slot, if one can be had. */
void worker_attach(struct context *context);
must_check bool start_thread(void *(*run)(void *), void *argument);

/* platform/loans.c: descriptors lent to guests. */

/* The guests' number for `host_fd`, or a negative errno. It stays good until the context's next
 * request. With `keep`, it stays in their table for the next that maps the same file. */
int loan_take(struct context *context, int host_fd, uint64_t file_id, bool keep);
/* Queues the closing of those that are not kept. */
void loans_order_closing(struct context *context);
void loans_end(struct context *context);

/* platform/text.c */

/* Turns an order to map a host file's text into one for its rewritten copy, if there is one. */
void use_rewritten_text(struct context *context, const struct map_order *map, struct order *order);
