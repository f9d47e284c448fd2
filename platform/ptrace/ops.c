/* platform/ptrace/ops.c - puts the ptrace platform together; see ptrace.h. */
#include <errno.h>
#include <string.h>

#include "platform/ptrace/ptrace.h"

static struct context *template;

static void prepare(struct context *first, int stub_socket)
{
	template = first;
	tracer_prepare();
	lender_prepare(stub_socket);
}

static void start(int stub_socket, int listener)
{
	struct doorbell *doorbell = &box_words->doorbell;

	lender_start(stub_socket);
	doorbell_await_first_ring(doorbell);

	int error = tracer_attach(template);

	if (error == -ESRCH)
		check_start();
	if (error)
		platform_unusable("the host refuses ptrace (by a seccomp profile or by "
				  "kernel.yama.ptrace_scope), or Turret is itself traced");
	doorbell_start(doorbell);
}

static bool take_child_event(const siginfo_t *info)
{
	lender_check_event(info);
	return tracer_take_event(info);
}

const struct platform_ops ptrace_ops = {
	.kind = PLATFORM_PTRACE,
	.helper_count = 1, /* the lender */
	.prepare = prepare,
	.start = start,
	.lend = lender_lend,
	.withhold_reply = tracer_withhold_reply,
	.take_child_event = take_child_event,
};
