#include "host/doctor/filter.h"

#include <linux/seccomp.h>
#include <string.h>

#include "base/alloc.h"
#include "host/doctor/described.h"

/* What the accumulator holds on reaching an instruction, over all ways there. */
struct state {
	bool reached, known;
	uint32_t value;
};

const struct described_filter *filter_next(const char *platform,
					   const struct described_filter *filter)
{
	for (filter = filter ? filter + 1 : described_filters;
	     filter < described_filters + ARRAY_SIZE(described_filters); filter++) {
		if (strcmp(filter->platform, platform) == 0)
			return filter;
	}
	return NULL;
}

static void reach(struct state *target, struct state from)
{
	if (!target->reached)
		*target = from;
	else if (!from.known || from.value != target->value)
		target->known = false;
}

static bool stops(uint32_t result)
{
	uint32_t action = result & SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
	       action == SECCOMP_RET_TRAP || action == SECCOMP_RET_ERRNO;
}

static bool holds(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

/* Jumps lead only forwards, so one pass sees every way to an instruction before it gets there. */
enum passage filter_passage(const struct sock_filter *code, size_t length, uint32_t architecture,
			    uint32_t number)
{
	scoped_free struct state *states = alloc_zeroed(length * sizeof(*states));
	bool may_pass = false, may_stop = false;

	states[0].reached = true;
	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &code[at];
		struct state now = states[at], *next = &states[at + 1];

		if (!now.reached)
			continue;
		if (step->code == (BPF_RET | BPF_K)) {
			*(stops(step->k) ? &may_stop : &may_pass) = true;
		} else if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
			bool is_number = step->k == offsetof(struct seccomp_data, nr);

			now.known = is_number || step->k == offsetof(struct seccomp_data, arch);
			now.value = is_number ? number : architecture;
			reach(next, now);
		} else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
			now.value &= step->k;
			now.known |= !step->k;
			reach(next, now);
		} else if (step->code == (BPF_JMP | BPF_JA)) {
			reach(next + step->k, now);
		} else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K) {
			if (!now.known || holds(step, now.value))
				reach(next + step->jt, now);
			if (!now.known || !holds(step, now.value))
				reach(next + step->jf, now);
		} else {
			die("cannot follow instruction %#x of a seccomp filter", step->code);
		}
	}
	return !may_pass ? PASSES_NEVER : may_stop ? PASSES_PINNED : PASSES_ALWAYS;
}
