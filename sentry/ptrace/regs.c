/* sentry/ptrace/regs.c - a stopped tracee's registers, in the layouts that ptrace(2) has for them. */
#include <elf.h>
#include <string.h>

#include "sentry/ptrace/ptrace.h"

#define USER_CODE_SEGMENT 0x33
#define USER_DATA_SEGMENT 0x2b
#define FLAGS_OF_TRACER	  0x50dd5 /* AC, RF, OF, DF, TF, SF, ZF, AF, PF, CF */

/* Linux has two more words at the end than libc's struct. */
#define USER_AREA_BYTES (sizeof(struct user) + 2 * sizeof(uint64_t))

#define DEBUG_STATUS	   6
#define DEBUG_CONTROL	   7
#define DEBUG_ENABLE_BITS  0xff
#define FEATURES_LEGACY	   0x3
#define MXCSR_DEFAULT_MASK 0xffbf

/* The start of an XSAVE area. */
struct xsave_head {
	uint8_t control[24];
	uint32_t mxcsr, mxcsr_mask;
	uint8_t registers[432];
	union {
		struct {
			uint32_t magic, frame_bytes;
			uint64_t features;
		} in_frame;
		uint64_t for_tracer[6]; /* the features, and zeroes */
	};
	uint64_t present, reserved[7];
};

_Static_assert(sizeof(struct xsave_head) == 576, "the processor's layout");

/* clang-format off */
#define EACH_PLAIN_REGISTER(X) \
	X(r8) X(r9) X(r10) X(r11) X(r12) X(r13) X(r14) X(r15) \
	X(rdi) X(rsi) X(rbp) X(rbx) X(rdx) X(rax) X(rcx) X(rsp) X(rip)
/* clang-format on */

void tracee_get_regs(const struct tracee *tracee, struct user_regs_struct *regs)
{
	*regs = (struct user_regs_struct){
		.orig_rax = tracee->call_number,
		.eflags = tracee->regs.rflags,
		.cs = USER_CODE_SEGMENT,
		.ss = USER_DATA_SEGMENT,
		.fs_base = tracee->task->fs_base,
	};
#define GET(name) regs->name = tracee->regs.name;
	EACH_PLAIN_REGISTER(GET)
}

/* The segments stay as they are, and the base of %gs is the stub's. */
static bool can_be_set(const struct user_regs_struct *regs)
{
	return (uint16_t)regs->cs == USER_CODE_SEGMENT && (uint16_t)regs->ss == USER_DATA_SEGMENT &&
	       !(uint16_t)(regs->ds | regs->es | regs->fs | regs->gs) && !regs->gs_base &&
	       regs->fs_base < GUEST_ADDR_END;
}

int tracee_set_regs(struct tracee *tracee, const struct user_regs_struct *regs)
{
	struct task *t = tracee->task;
	struct user_regs_struct old;

	if (!can_be_set(regs))
		return -EIO;
	tracee_get_regs(tracee, &old);
	tracee->needs_detour |= memcmp(&old, regs, sizeof(old)) != 0;
	tracee->call_number = (int64_t)regs->orig_rax;
	tracee->regs.rflags = (old.eflags & ~FLAGS_OF_TRACER) | (regs->eflags & FLAGS_OF_TRACER);
	tracee->fs_base_changed |= regs->fs_base != t->fs_base;
	t->fs_base = regs->fs_base;
#define SET(name) tracee->regs.name = regs->name;
	EACH_PLAIN_REGISTER(SET)
	return 0;
}

/* Which debug register lies at `offset` in struct user, or -1. */
static int debug_register_at(uint64_t offset)
{
	uint64_t index = (offset - offsetof(struct user, u_debugreg)) / sizeof(uint64_t);

	return index < DEBUG_REGISTERS ? (int)index : -1;
}

int tracee_peek_user(const struct tracee *tracee, uint64_t offset, uint64_t *value)
{
	struct user_regs_struct regs;
	int debug = debug_register_at(offset);

	if (offset % sizeof(*value) || offset >= USER_AREA_BYTES)
		return -EIO;
	tracee_get_regs(tracee, &regs);
	if (offset < sizeof(regs))
		memcpy(value, (char *)&regs + offset, sizeof(*value));
	else
		*value = debug < 0 ? 0 : tracee->debug_registers[debug];
	return 0;
}

/* Only the host could load these. So none can be enabled, as on a Linux that has no slot free. */
static int set_debug_register(struct tracee *tracee, int index, uint64_t value)
{
	if (index < 0 || index == 4 || index == 5)
		return -EIO;
	if (index < DEBUG_STATUS && value >= GUEST_ADDR_END)
		return -EINVAL;
	if (index == DEBUG_CONTROL && (value & DEBUG_ENABLE_BITS))
		return -ENOSPC;
	tracee->debug_registers[index] = value;
	return 0;
}

int tracee_poke_user(struct tracee *tracee, uint64_t offset, uint64_t value)
{
	struct user_regs_struct regs;

	if (offset % sizeof(value))
		return -EIO;
	if (offset >= sizeof(regs))
		return set_debug_register(tracee, debug_register_at(offset), value);
	tracee_get_regs(tracee, &regs);
	memcpy((char *)&regs + offset, &value, sizeof(value));
	return tracee_set_regs(tracee, &regs);
}

/* A signal frame has a word of magic behind the area. */
static size_t xsave_bytes(void)
{
	return min(platform_layout()->fpu_frame_size - sizeof(uint32_t), REGSET_MAX_BYTES);
}

static long get_fpu(const struct tracee *tracee, void *bytes, size_t size)
{
	struct xsave_head head;

	memcpy(&head, tracee->fpu, sizeof(head));

	uint64_t features = head.in_frame.features;

	memset(head.for_tracer, 0, sizeof(head.for_tracer));
	head.for_tracer[0] = size >= sizeof(head) ? features : 0;
	memcpy(bytes, tracee->fpu, size);
	memcpy(bytes, &head, min(size, sizeof(head)));
	return (long)size;
}

long tracee_get_regset(const struct tracee *tracee, uint64_t type, void *bytes)
{
	struct user_regs_struct regs;

	switch (type) {
	case NT_PRSTATUS:
		tracee_get_regs(tracee, &regs);
		memcpy(bytes, &regs, sizeof(regs));
		return sizeof(regs);
	case NT_PRFPREG:
		return get_fpu(tracee, bytes, sizeof(struct user_fpregs_struct));
	case NT_X86_XSTATE:
		return get_fpu(tracee, bytes, xsave_bytes());
	default:
		return -EINVAL;
	}
}

/* Refuses what the processor would refuse to load. */
static int set_fpu(struct tracee *tracee, const void *bytes, size_t size)
{
	static const uint64_t zeroes[7];
	struct xsave_head old, head;

	memcpy(&old, tracee->fpu, sizeof(old));
	head = old;
	head.present |= FEATURES_LEGACY;
	memcpy(&head, bytes, min(size, sizeof(head)));
	if ((head.mxcsr & ~(old.mxcsr_mask ?: MXCSR_DEFAULT_MASK)) ||
	    (head.present & ~old.in_frame.features) ||
	    memcmp(head.reserved, zeroes, sizeof(zeroes)) != 0)
		return -EINVAL;
	head.mxcsr_mask = old.mxcsr_mask;
	memcpy(head.for_tracer, old.for_tracer, sizeof(head.for_tracer));
	memcpy(tracee->fpu, bytes, size);
	memcpy(tracee->fpu, &head, sizeof(head));
	tracee->fpu_changed = true;
	return 0;
}

int tracee_set_regset(struct tracee *tracee, uint64_t type, const void *bytes)
{
	struct user_regs_struct regs;

	if (type != NT_PRSTATUS)
		return set_fpu(tracee, bytes,
			       type == NT_PRFPREG ? sizeof(struct user_fpregs_struct)
						  : xsave_bytes());
	memcpy(&regs, bytes, sizeof(regs));
	return tracee_set_regs(tracee, &regs);
}
