/* platform/loans.c - host descriptors lent to guests, to map files with.
 * All guests share one host descriptor table, which holds nothing else. A read-only descriptor of
 * an unchanged host file stays there, so that the next process to map libc needs no loan; any
 * other is closed by the stub as soon as it is mapped. */
#include <errno.h>

#include "platform/ops.h"

#define KEPT_MAX 128
/* Without a report, loans last until the next request, which may never come. */
#define UNREPORTED_MAX 32

struct loan {
	uint64_t file_id;
	int guest_fd;
	unsigned users;
	bool kept;
	struct map_link link; /* in `kept` */
	struct list idle_link;
};

static struct loan loans[LOAN_PLACES];
static unsigned loans_ever_used, unreported;
static struct map kept;
static struct list idle_kept, vacant;

/* A new loan replaces whatever its place holds. */
static struct loan *find_vacant(bool keep)
{
	struct loan *loan = list_first(&idle_kept, struct loan, idle_link);

	if (loan && keep && kept.count >= KEPT_MAX) {
		map_remove(&kept, &loan->link);
		loan->kept = false;
		return loan;
	}
	loan = list_first(&vacant, struct loan, idle_link);
	if (!loan && loans_ever_used < LOAN_PLACES)
		loan = &loans[loans_ever_used++];
	return loan;
}

static int use(struct context *context, struct loan *loan)
{
	loan->users++;
	list_remove(&loan->idle_link);
	context->loans[context->loan_count++] = loan;
	return loan->guest_fd;
}

int loan_take(struct context *context, int host_fd, uint64_t file_id, bool keep)
{
	for (unsigned i = 0; i < context->loan_count; i++) {
		if (context->loans[i]->file_id == file_id)
			return context->loans[i]->guest_fd;
	}
	if (context->loan_count == LOANS_PER_CONTEXT)
		return -ENOMEM;

	struct loan *loan = keep ? map_find(&kept, hash_number(file_id), struct loan, link) : NULL;

	if (loan)
		return use(context, loan);
	loan = find_vacant(keep);
	if (!loan)
		return -EAGAIN;
	loan->guest_fd = platform_ops->lend(host_fd, (int)(loan - loans));
	if (loan->guest_fd < 0) {
		list_remove(&loan->idle_link);
		list_prepend(&vacant, &loan->idle_link);
		return loan->guest_fd;
	}
	loan->file_id = file_id;
	loan->kept = keep;
	if (keep)
		map_insert(&kept, &loan->link, hash_number(file_id));
	return use(context, loan);
}

void loans_order_closing(struct context *context)
{
	for (unsigned i = 0; i < context->loan_count; i++) {
		const struct loan *loan = context->loans[i];

		if (!loan->kept)
			order_add(context, (struct order){ ORDER_CLOSE, { loan->guest_fd } });
	}
}

bool context_end_with_map(struct context *context)
{
	if (!platform.lane || unreported == UNREPORTED_MAX)
		return false;
	unreported++;
	context->unreported = true;
	context->reply_flags |= REPLY_MAP;
	return true;
}

void loans_end(struct context *context)
{
	unreported -= context->unreported;
	context->unreported = false;
	while (context->loan_count) {
		struct loan *loan = context->loans[--context->loan_count];

		if (!--loan->users)
			list_append(loan->kept ? &idle_kept : &vacant, &loan->idle_link);
	}
}
