/* syscalls/credentials.c - user and group ids, after credentials(7) and capabilities(7).
 * They are a thread's own: the C library repeats a change in every thread. */
#include <limits.h>
#include <linux/securebits.h>

#include "base/alloc.h"
#include "syscalls/credentials.h"
#include "syscalls/syscalls.h"

#define KEEP ((uint32_t)-1)

/* The capabilities that follow the filesystem uid. */
#define CAPS_FILESYSTEM                                                               \
	(1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_DAC_READ_SEARCH | \
	 1ULL << CAP_FOWNER | 1ULL << CAP_FSETID | 1ULL << CAP_LINUX_IMMUTABLE |      \
	 1ULL << CAP_MKNOD | 1ULL << CAP_MAC_OVERRIDE)

/* Each is named by the capability that may set it freely. */
enum id_kind { USER = CAP_SETUID, GROUP = CAP_SETGID };

void creds_commit(struct task *t, struct creds *creds)
{
	const struct creds *old = t->creds;

	if (creds->uid.effective != old->uid.effective || creds->uid.fs != old->uid.fs ||
	    creds->gid.effective != old->gid.effective || creds->gid.fs != old->gid.fs ||
	    (creds->permitted & ~old->permitted)) {
		t->process->dumpable = false;
		t->process->parent_death_signal = 0;
	}
	task_set_creds(t, creds);
}

static struct id_set ids_of(const struct task *t, enum id_kind kind)
{
	return kind == USER ? t->creds->uid : t->creds->gid;
}

static bool holds(struct id_set ids, uint32_t id)
{
	return id == ids.real || id == ids.effective || id == ids.saved;
}

static void adjust_capabilities(struct creds *creds, struct id_set old)
{
	if (holds(old, 0) && !holds(creds->uid, 0)) {
		if (!(creds->securebits & SECBIT_KEEP_CAPS))
			creds->permitted = creds->effective = 0;
		creds->ambient = 0;
	}
	if (!old.effective && creds->uid.effective)
		creds->effective = 0;
	if (old.effective && !creds->uid.effective)
		creds->effective = creds->permitted;
}

/* The filesystem id follows the effective one. */
static long install_ids(struct task *t, enum id_kind kind, struct id_set ids)
{
	struct creds *creds = creds_copy(t->creds);

	ids.fs = ids.effective;
	*(kind == USER ? &creds->uid : &creds->gid) = ids;
	if (kind == USER && !(creds->securebits & SECBIT_NO_SETUID_FIXUP))
		adjust_capabilities(creds, t->creds->uid);
	creds_commit(t, creds);
	return 0;
}

static long set_id(struct task *t, enum id_kind kind, uint32_t id)
{
	struct id_set ids = ids_of(t, kind);

	if (id == KEEP)
		return -EINVAL;
	if (creds_capable(t->creds, kind))
		ids.real = ids.saved = id;
	else if (id != ids.real && id != ids.saved)
		return -EPERM;
	ids.effective = id;
	return install_ids(t, kind, ids);
}

static long set_real_effective(struct task *t, enum id_kind kind, const struct syscall_args *args)
{
	const uint32_t real = arg_uint(args, 0), effective = arg_uint(args, 1);
	const struct id_set old = ids_of(t, kind);
	struct id_set ids = old;

	if (real != KEEP)
		ids.real = real;
	if (effective != KEEP)
		ids.effective = effective;
	if (!creds_capable(t->creds, kind) &&
	    ((ids.real != old.real && ids.real != old.effective) || !holds(old, ids.effective)))
		return -EPERM;
	if (real != KEEP || (effective != KEEP && effective != old.real))
		ids.saved = ids.effective;
	return install_ids(t, kind, ids);
}

static long set_three(struct task *t, enum id_kind kind, const struct syscall_args *args)
{
	struct id_set ids = ids_of(t, kind);
	uint32_t *const fields[] = { &ids.real, &ids.effective, &ids.saved };

	for (int i = 0; i < 3; i++) {
		uint32_t id = arg_uint(args, i);

		if (id == KEEP)
			continue;
		if (!holds(ids_of(t, kind), id) && !creds_capable(t->creds, kind))
			return -EPERM;
		*fields[i] = id;
	}
	return install_ids(t, kind, ids);
}

static long get_three(struct task *t, struct id_set ids, const struct syscall_args *args)
{
	return copy_to_guest(t, arg_addr(args, 0), &ids.real, sizeof(ids.real)) ?:
	       copy_to_guest(t, arg_addr(args, 1), &ids.effective, sizeof(ids.effective)) ?:
	       copy_to_guest(t, arg_addr(args, 2), &ids.saved, sizeof(ids.saved));
}

/* Returns the old id whatever happens. */
static long set_filesystem_id(struct task *t, enum id_kind kind, uint32_t id)
{
	const struct id_set old = ids_of(t, kind);

	if (id == KEEP || id == old.fs || (!holds(old, id) && !creds_capable(t->creds, kind)))
		return old.fs;

	struct creds *creds = creds_copy(t->creds);

	(kind == USER ? &creds->uid : &creds->gid)->fs = id;
	if (kind == USER && !(creds->securebits & SECBIT_NO_SETUID_FIXUP)) {
		if (!old.fs)
			creds->effective &= ~CAPS_FILESYSTEM;
		if (!id)
			creds->effective |= creds->permitted & CAPS_FILESYSTEM;
	}
	creds_commit(t, creds);
	return old.fs;
}

long sys_getuid(struct task *t, const struct syscall_args *args)
{
	return t->creds->uid.real;
}

long sys_geteuid(struct task *t, const struct syscall_args *args)
{
	return t->creds->uid.effective;
}

long sys_getresuid(struct task *t, const struct syscall_args *args)
{
	return get_three(t, t->creds->uid, args);
}

long sys_setuid(struct task *t, const struct syscall_args *args)
{
	return set_id(t, USER, arg_uint(args, 0));
}

long sys_setreuid(struct task *t, const struct syscall_args *args)
{
	return set_real_effective(t, USER, args);
}

long sys_setresuid(struct task *t, const struct syscall_args *args)
{
	return set_three(t, USER, args);
}

long sys_setfsuid(struct task *t, const struct syscall_args *args)
{
	return set_filesystem_id(t, USER, arg_uint(args, 0));
}

long sys_getgid(struct task *t, const struct syscall_args *args)
{
	return t->creds->gid.real;
}

long sys_getegid(struct task *t, const struct syscall_args *args)
{
	return t->creds->gid.effective;
}

long sys_getresgid(struct task *t, const struct syscall_args *args)
{
	return get_three(t, t->creds->gid, args);
}

long sys_setgid(struct task *t, const struct syscall_args *args)
{
	return set_id(t, GROUP, arg_uint(args, 0));
}

long sys_setregid(struct task *t, const struct syscall_args *args)
{
	return set_real_effective(t, GROUP, args);
}

long sys_setresgid(struct task *t, const struct syscall_args *args)
{
	return set_three(t, GROUP, args);
}

long sys_setfsgid(struct task *t, const struct syscall_args *args)
{
	return set_filesystem_id(t, GROUP, arg_uint(args, 0));
}

long sys_getgroups(struct task *t, const struct syscall_args *args)
{
	const int room = arg_int(args, 0), count = t->creds->group_count;

	if (room < 0 || (room && room < count))
		return -EINVAL;
	if (!room || !count)
		return count;
	return copy_to_guest(t, arg_addr(args, 1), t->creds->groups, count * sizeof(gid_t))
		       ?: count;
}

long sys_setgroups(struct task *t, const struct syscall_args *args)
{
	const size_t count = arg_uint(args, 0);

	if (!creds_capable(t->creds, CAP_SETGID))
		return -EPERM;
	if (count > NGROUPS_MAX)
		return -EINVAL;
	if (!creds_groups_fit(count))
		return -ENOMEM;

	scoped_free gid_t *groups = alloc_array(NULL, count, sizeof(*groups));

	if (count && copy_from_guest(t, groups, arg_addr(args, 1), count * sizeof(*groups)))
		return -EFAULT;
	for (size_t i = 0; i < count; i++) {
		if (groups[i] == KEEP)
			return -EINVAL;
	}

	struct creds *creds = creds_copy(t->creds);

	creds_set_groups(creds, groups, count);
	creds_commit(t, creds);
	return 0;
}
