#include "tests/walls/hostile.h"

#include <err.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/util.h"
#include "tests/walls/witness.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)

void stub_write(uint64_t address, const void *bytes, size_t length)
{
	uint64_t page = page_down(address);

	if (mprotect((void *)page, address + length - page, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot write to the stub");
	memcpy((void *)address, bytes, length);
}

void stub_divert(uint64_t address, const void *target)
{
	uint8_t jump[JUMP_BYTES] = { 0x48, 0xb8, [10] = 0xff,
				     0xe0 }; /* movabs to %rax; jmp *%rax */

	memcpy(jump + 2, &target, sizeof(target));
	stub_write(address, jump, sizeof(jump));
}

/* This part runs outside the box. */
static int witness(char **words)
{
	struct sock_filter code[] = {
		LOAD(offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 4),
		LOAD(offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, X32_BIT, 2, 0),
		LOAD(offsetof(struct seccomp_data, args[3]) + 4),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WITNESS_TAG, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | WITNESSED),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(1, "cannot install the witness");
	execvp(words[0], words);
	err(1, "%s", words[0]);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(char **words);
		int word_count;
	} parts[] = {
		{ "witness", witness, 1 },
		{ "numbers", sweep_numbers, 1 },
		{ "arguments", sweep_arguments, 1 },
		{ "scribble", scribble, 2 },
		{ "race", race, 2 },
		{ "hide", hide_child, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (argc - 2 >= parts[i].word_count && strcmp(argv[1], parts[i].name) == 0)
			return parts[i].run(argv + 2);
	}
	errx(1, "this program is a part of the tests");
}
