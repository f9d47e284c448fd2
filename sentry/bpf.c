/* sentry/bpf.c - checks and runs seccomp's programs. Jumps only go forward, so every run ends. */
#include <string.h>

#include "sentry/seccomp.h"

#define WORD_BITS 32

static bool arithmetic_valid(const struct sock_filter *step)
{
	bool constant = BPF_SRC(step->code) == BPF_K;

	switch (BPF_OP(step->code)) {
	case BPF_ADD:
	case BPF_SUB:
	case BPF_MUL:
	case BPF_AND:
	case BPF_OR:
	case BPF_XOR:
		return true;
	case BPF_DIV:
		return !constant || step->k;
	case BPF_LSH:
	case BPF_RSH:
		return !constant || step->k < WORD_BITS;
	case BPF_NEG:
		return constant;
	default:
		return false;
	}
}

/* `ahead` is how many steps follow this one. */
static bool jump_valid(const struct sock_filter *step, size_t ahead)
{
	if (BPF_OP(step->code) == BPF_JA)
		return BPF_SRC(step->code) == BPF_K && step->k < ahead;
	return BPF_OP(step->code) <= BPF_JSET && step->jt < ahead && step->jf < ahead;
}

static bool step_valid(const struct sock_filter *step, size_t ahead)
{
	if (step->code > UINT8_MAX)
		return false;
	if (BPF_CLASS(step->code) == BPF_ALU)
		return arithmetic_valid(step);
	if (BPF_CLASS(step->code) == BPF_JMP)
		return jump_valid(step, ahead);
	switch (step->code) {
	case BPF_LD | BPF_W | BPF_ABS:
		return step->k < sizeof(struct seccomp_data) && !(step->k % sizeof(uint32_t));
	case BPF_LD | BPF_MEM:
	case BPF_LDX | BPF_MEM:
	case BPF_ST:
	case BPF_STX:
		return step->k < BPF_MEMWORDS;
	case BPF_LD | BPF_W | BPF_LEN:
	case BPF_LDX | BPF_W | BPF_LEN:
	case BPF_LD | BPF_IMM:
	case BPF_LDX | BPF_IMM:
	case BPF_MISC | BPF_TAX:
	case BPF_MISC | BPF_TXA:
	case BPF_RET | BPF_K:
	case BPF_RET | BPF_A:
		return true;
	default:
		return false;
	}
}

/* Whether each scratch word is stored before it is loaded, on every way there. */
static bool scratch_valid(const struct sock_filter *program, size_t length)
{
	uint16_t unset_at[BPF_MAXINSNS] = { 0 }, unset = UINT16_MAX;

	for (size_t i = 0; i < length; i++) {
		const struct sock_filter *step = &program[i];

		unset |= unset_at[i];
		if (step->code == BPF_ST || step->code == BPF_STX) {
			unset &= ~(1U << step->k);
		} else if (step->code == (BPF_LD | BPF_MEM) || step->code == (BPF_LDX | BPF_MEM)) {
			if (unset >> step->k & 1)
				return false;
		} else if (BPF_CLASS(step->code) == BPF_JMP) {
			bool always = BPF_OP(step->code) == BPF_JA;

			unset_at[i + 1 + (always ? step->k : step->jt)] |= unset;
			unset_at[i + 1 + (always ? step->k : step->jf)] |= unset;
			unset = 0;
		}
	}
	return true;
}

bool bpf_verify(const struct sock_filter *program, size_t length)
{
	if (!length || length > BPF_MAXINSNS || BPF_CLASS(program[length - 1].code) != BPF_RET)
		return false;
	for (size_t i = 0; i < length; i++) {
		if (!step_valid(&program[i], length - 1 - i))
			return false;
	}
	return scratch_valid(program, length);
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t operand)
{
	switch (operation) {
	case BPF_ADD:
		return a + operand;
	case BPF_SUB:
		return a - operand;
	case BPF_MUL:
		return a * operand;
	case BPF_DIV:
		return a / operand;
	case BPF_AND:
		return a & operand;
	case BPF_OR:
		return a | operand;
	case BPF_XOR:
		return a ^ operand;
	case BPF_LSH:
		return a << operand % WORD_BITS;
	case BPF_RSH:
		return a >> operand % WORD_BITS;
	default:
		return -a;
	}
}

static uint32_t jump_distance(const struct sock_filter *step, uint32_t a, uint32_t operand)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return a == operand ? step->jt : step->jf;
	case BPF_JGT:
		return a > operand ? step->jt : step->jf;
	case BPF_JGE:
		return a >= operand ? step->jt : step->jf;
	case BPF_JSET:
		return a & operand ? step->jt : step->jf;
	default:
		return step->k;
	}
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
		     const uint32_t *scratch)
{
	uint32_t word;

	switch (BPF_MODE(step->code)) {
	case BPF_ABS:
		memcpy(&word, (const char *)data + step->k, sizeof(word));
		return word;
	case BPF_MEM:
		return scratch[step->k];
	case BPF_LEN:
		return sizeof(*data);
	default:
		return step->k;
	}
}

uint32_t bpf_run(const struct sock_filter *program, const struct seccomp_data *data)
{
	uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = { 0 };

	for (const struct sock_filter *step = program;; step++) {
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			a = load(step, data, scratch);
			break;
		case BPF_LDX:
			x = load(step, data, scratch);
			break;
		case BPF_ST:
		case BPF_STX:
			scratch[step->k] = step->code == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			if (BPF_OP(step->code) == BPF_DIV && !operand)
				return 0;
			a = calculate(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			step += jump_distance(step, a, operand);
			break;
		case BPF_MISC:
			a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
			break;
		default:
			return BPF_RVAL(step->code) == BPF_A ? a : step->k;
		}
	}
}
