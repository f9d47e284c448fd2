/* sentry/frame.c - signal frames and alternate stacks, in Linux's x86-64 layout.
 * The sentry lays a frame out; the stub writes it, with the floating-point state that only it has. */
#include "sentry/run.h"

#define RED_ZONE	     128
#define FPU_ALIGNMENT	     64
#define LEAST_ALT_STACK	     2048
#define ACTION_HAS_RESTORER  0x04000000
#define ALT_STACK_AUTODISARM INT32_MIN

#define FLAGS_CLEARED_FOR_HANDLER 0x10500 /* RF, DF, TF */
#define FLAGS_OF_GUEST		  0x40dd5 /* AC, OF, DF, TF, SF, ZF, AF, PF, CF */
#define FLAGS_ALWAYS		  0x202

#define USER_CODE_SEGMENT 0x33
#define USER_DATA_SEGMENT 0x2b
#define CONTEXT_FLAGS	  0x7 /* has XSAVE state; has %ss; restores %ss */

struct user_context {
	uint64_t flags, link;
	struct alt_stack stack;
	struct guest_regs regs;
	uint16_t cs, gs, fs, ss;
	uint64_t error_code, trap_number, old_mask, fault_address;
	uint64_t fpu_state;
	uint64_t reserved[8];
	sigbits mask;
};

struct frame {
	uint64_t return_address;
	struct user_context context;
	siginfo_t info;
};

_Static_assert(sizeof(struct user_context) == 304 && sizeof(struct frame) == 440, "Linux's layout");

static bool within_alt_stack(const struct alt_stack *stack, uint64_t sp)
{
	return sp > stack->base && sp - stack->base <= stack->size;
}

static bool on_alt_stack(const struct task *t, uint64_t sp)
{
	return !(t->alt_stack.flags & ALT_STACK_AUTODISARM) && within_alt_stack(&t->alt_stack, sp);
}

struct alt_stack alt_stack_get(const struct task *t, uint64_t sp)
{
	struct alt_stack stack = t->alt_stack;

	stack.flags &= ALT_STACK_AUTODISARM;
	stack.flags |= !stack.size ? SS_DISABLE : on_alt_stack(t, sp) ? SS_ONSTACK : 0;
	return stack;
}

int alt_stack_set(struct task *t, const struct alt_stack *stack, uint64_t sp)
{
	int mode = stack->flags & ~ALT_STACK_AUTODISARM;

	if (on_alt_stack(t, sp))
		return -EPERM;
	if (mode && mode != SS_ONSTACK && mode != SS_DISABLE)
		return -EINVAL;
	if (mode == SS_DISABLE) {
		t->alt_stack = (struct alt_stack){ .flags = stack->flags };
		return 0;
	}
	if (stack->size < LEAST_ALT_STACK)
		return -ENOMEM;
	t->alt_stack = (struct alt_stack){ stack->base, stack->flags, 0, stack->size };
	return 0;
}

/* Where the frame and its floating-point state go. False if they overflow the alternate stack. */
static bool place_frame(const struct task *t, uint64_t sp, bool wants_alt_stack, uint64_t *frame,
			uint64_t *fpu_state)
{
	bool alternate = on_alt_stack(t, sp);

	sp -= RED_ZONE;
	if (wants_alt_stack && t->alt_stack.size && !on_alt_stack(t, sp)) {
		sp = t->alt_stack.base + t->alt_stack.size;
		alternate = true;
	}
	*fpu_state = (sp - platform_layout()->fpu_frame_size) & -FPU_ALIGNMENT;
	*frame = ((*fpu_state - sizeof(struct frame)) & -16) - sizeof(uint64_t);
	return !alternate || within_alt_stack(&t->alt_stack, *frame);
}

/* A SIGSEGV that cannot be handled either is the end. */
static void raise_bad_frame(struct task *t, int signal)
{
	siginfo_t info = siginfo_kernel(SIGSEGV);

	if (signal == SIGSEGV)
		process_kill(t->process, SIGSEGV);
	else
		signal_force(t, &info);
}

void frame_push(struct task *t, struct guest_regs *regs, const siginfo_t *info,
		const struct signal_action *action)
{
	sigbits old_mask = t->call.mask_swapped ? t->call.own_mask : t->blocked;
	struct frame frame = {
		.return_address = action->restorer,
		.context = { .flags = CONTEXT_FLAGS, .stack = t->alt_stack, .regs = *regs },
		.info = *info,
	};
	uint64_t address;

	frame.context.cs = USER_CODE_SEGMENT;
	frame.context.ss = USER_DATA_SEGMENT;
	frame.context.error_code = t->fault_error_code;
	frame.context.trap_number = t->fault_trap_number;
	frame.context.fault_address = t->fault_address;
	frame.context.mask = frame.context.old_mask = old_mask;

	/* Should the stub fail to write the frame, the guest is to be found as it is now. */
	context_set_result(t->context, (long)regs->rax);
	if (!(action->flags & ACTION_HAS_RESTORER) ||
	    !place_frame(t, regs->rsp, action->flags & SA_ONSTACK, &address,
			 &frame.context.fpu_state) ||
	    !order_write(t->context, address, &frame, sizeof(frame))) {
		raise_bad_frame(t, info->si_signo);
		return;
	}
	order_fpu_save(t->context, frame.context.fpu_state);

	regs->rip = action->handler;
	regs->rsp = address;
	regs->rdi = info->si_signo;
	regs->rsi = address + offsetof(struct frame, info);
	regs->rdx = address + offsetof(struct frame, context);
	regs->rax = 0;
	regs->rflags &= ~FLAGS_CLEARED_FOR_HANDLER;
	context_set_regs(t->context, regs);

	t->frame_signal = info->si_signo;
	t->frame_mask = old_mask;
	t->call.mask_swapped = false;
	if (t->alt_stack.flags & ALT_STACK_AUTODISARM)
		t->alt_stack = (struct alt_stack){ .flags = SS_DISABLE };
	signal_set_mask(t, t->blocked | action->mask |
				   (action->flags & SA_NODEFER ? 0 : SIGBIT(info->si_signo)));
}

long frame_pop(struct task *t)
{
	struct user_context context;
	struct guest_regs regs;

	context_get_regs(t->context, &regs);
	if (copy_from_guest(t, &context, guest_addr_of(regs.rsp), sizeof(context))) {
		raise_bad_frame(t, 0);
		return 0;
	}
	signal_set_mask(t, context.mask);
	alt_stack_set(t, &context.stack, regs.rsp);
	context.regs.rflags = (context.regs.rflags & FLAGS_OF_GUEST) | FLAGS_ALWAYS;
	context_set_regs(t->context, &context.regs);
	if (context.fpu_state)
		order_fpu_load(t->context, context.fpu_state);
	else
		order_fpu_reset(t->context);
	return (long)context.regs.rax;
}

void frame_failed(struct task *t)
{
	if (t->frame_signal)
		signal_set_mask(t, t->frame_mask);
	raise_bad_frame(t, t->frame_signal);
}
