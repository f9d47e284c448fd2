/* syscalls/capabilities.c - capability sets and securebits, after capabilities(7). */
#include <linux/prctl.h>
#include <linux/securebits.h>

#include "syscalls/credentials.h"
#include "syscalls/syscalls.h"

#define SECURE_SETTINGS \
	(SECBIT_NOROOT | SECBIT_NO_SETUID_FIXUP | SECBIT_KEEP_CAPS | SECBIT_NO_CAP_AMBIENT_RAISE)
/* Each setting's lock is the next bit up. */
#define SECURE_LOCKS (SECURE_SETTINGS << 1)

typedef struct __user_cap_header_struct cap_header;
typedef struct __user_cap_data_struct cap_words;

/* How many cap_words the guest's version has, or an errno. A wrong version is corrected. */
static int read_header(struct task *t, guest_addr address, cap_header *header)
{
	if (copy_from_guest(t, header, address, sizeof(*header)))
		return -EFAULT;
	if (header->version == _LINUX_CAPABILITY_VERSION_1)
		return 1;
	if (header->version == _LINUX_CAPABILITY_VERSION_2 ||
	    header->version == _LINUX_CAPABILITY_VERSION_3)
		return 2;
	header->version = _LINUX_CAPABILITY_VERSION_3;
	return copy_to_guest(t, address, &header->version, sizeof(header->version)) ?: -EINVAL;
}

static const struct creds *creds_named(struct task *t, pid_t pid)
{
	const struct task *thread = task_named(t, pid);
	const struct process *p = process_find(t->process->pids, pid);

	if (thread)
		return thread->creds;
	return p ? process_creds(p) : NULL;
}

long sys_capget(struct task *t, const struct syscall_args *args)
{
	cap_header header;
	int count = read_header(t, arg_addr(args, 0), &header);

	if (!arg_addr(args, 1).raw)
		return count == -EFAULT ? count : 0;
	if (count < 0)
		return count;
	if (header.pid < 0)
		return -EINVAL;

	const struct creds *creds = creds_named(t, header.pid);

	if (!creds)
		return -ESRCH;

	const cap_words words[2] = {
		{ creds->effective, creds->permitted, creds->inheritable },
		{ creds->effective >> 32, creds->permitted >> 32, creds->inheritable >> 32 },
	};

	return copy_to_guest(t, arg_addr(args, 1), words, count * sizeof(words[0]));
}

static uint64_t join_words(uint32_t low, uint32_t high)
{
	return ((uint64_t)high << 32 | low) & CAPS_ALL;
}

long sys_capset(struct task *t, const struct syscall_args *args)
{
	cap_header header;
	cap_words words[2] = { 0 };
	int count = read_header(t, arg_addr(args, 0), &header);

	if (count < 0)
		return count;
	if (header.pid && header.pid != t->tid)
		return -EPERM;
	if (copy_from_guest(t, words, arg_addr(args, 1), count * sizeof(words[0])))
		return -EFAULT;

	const struct creds *old = t->creds;
	uint64_t effective = join_words(words[0].effective, words[1].effective);
	uint64_t permitted = join_words(words[0].permitted, words[1].permitted);
	uint64_t inheritable = join_words(words[0].inheritable, words[1].inheritable);
	uint64_t may_pass_on =
		old->bounding & (creds_capable(old, CAP_SETPCAP) ? CAPS_ALL : old->permitted);

	if ((inheritable & ~(old->inheritable | may_pass_on)) || (permitted & ~old->permitted) ||
	    (effective & ~permitted))
		return -EPERM;

	struct creds *creds = creds_copy(old);

	creds->effective = effective;
	creds->permitted = permitted;
	creds->inheritable = inheritable;
	creds->ambient &= permitted & inheritable;
	creds_commit(t, creds);
	return 0;
}

static long drop_from_bounding_set(struct task *t, uint64_t capability)
{
	if (!creds_capable(t->creds, CAP_SETPCAP))
		return -EPERM;
	if (capability > CAP_LAST_CAP)
		return -EINVAL;

	struct creds *creds = creds_copy(t->creds);

	creds->bounding &= ~(1ULL << capability);
	creds_commit(t, creds);
	return 0;
}

static long install_securebits(struct task *t, unsigned bits)
{
	struct creds *creds = creds_copy(t->creds);

	creds->securebits = bits;
	creds_commit(t, creds);
	return 0;
}

static long set_securebits(struct task *t, uint64_t bits)
{
	const unsigned old = t->creds->securebits, locks = old & SECURE_LOCKS;

	if (((locks | locks >> 1) & (old ^ bits)) || (bits & ~(SECURE_SETTINGS | SECURE_LOCKS)) ||
	    !creds_capable(t->creds, CAP_SETPCAP))
		return -EPERM;
	return install_securebits(t, bits);
}

static long set_keep_caps(struct task *t, uint64_t keep)
{
	const unsigned old = t->creds->securebits;

	if (keep > 1)
		return -EINVAL;
	if (old & SECBIT_KEEP_CAPS_LOCKED)
		return -EPERM;
	return install_securebits(t, keep ? old | SECBIT_KEEP_CAPS : old & ~SECBIT_KEEP_CAPS);
}

static long install_ambient(struct task *t, uint64_t ambient)
{
	struct creds *creds = creds_copy(t->creds);

	creds->ambient = ambient;
	creds_commit(t, creds);
	return 0;
}

static long ambient_prctl(struct task *t, const struct syscall_args *args)
{
	const struct creds *creds = t->creds;

	if (args->raw[2] > CAP_LAST_CAP || args->raw[3] || args->raw[4])
		return -EINVAL;

	const uint64_t bit = 1ULL << args->raw[2];

	switch (args->raw[1]) {
	case PR_CAP_AMBIENT_IS_SET:
		return !!(creds->ambient & bit);
	case PR_CAP_AMBIENT_RAISE:
		if (!(creds->permitted & creds->inheritable & bit) ||
		    (creds->securebits & SECBIT_NO_CAP_AMBIENT_RAISE))
			return -EPERM;
		return install_ambient(t, creds->ambient | bit);
	case PR_CAP_AMBIENT_LOWER:
		return install_ambient(t, creds->ambient & ~bit);
	case PR_CAP_AMBIENT_CLEAR_ALL:
		return args->raw[2] ? -EINVAL : install_ambient(t, 0);
	default:
		return -EINVAL;
	}
}

long capability_prctl(struct task *t, const struct syscall_args *args)
{
	const uint64_t value = args->raw[1];

	switch (arg_int(args, 0)) {
	case PR_CAPBSET_READ:
		return value > CAP_LAST_CAP ? -EINVAL : (long)(t->creds->bounding >> value & 1);
	case PR_CAPBSET_DROP:
		return drop_from_bounding_set(t, value);
	case PR_GET_SECUREBITS:
		return t->creds->securebits;
	case PR_SET_SECUREBITS:
		return set_securebits(t, value);
	case PR_GET_KEEPCAPS:
		return !!(t->creds->securebits & SECBIT_KEEP_CAPS);
	case PR_SET_KEEPCAPS:
		return set_keep_caps(t, value);
	case PR_CAP_AMBIENT:
		return ambient_prctl(t, args);
	default:
		return -EINVAL;
	}
}
