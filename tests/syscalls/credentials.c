#include <grp.h>
#include <linux/securebits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "tests/syscalls/privilege.h"

static char *ids(int (*get)(uid_t *, uid_t *, uid_t *))
{
	uid_t real, effective, saved;

	ck_assert_ok(get(&real, &effective, &saved));
	return test_format("%u %u %u", real, effective, saved);
}

TEST(the_ways_to_ask_agree)
{
	uid_t id;

	ck_assert_str_eq(ids(getresuid), test_format("%u %u %u", getuid(), geteuid(), geteuid()));
	ck_assert_str_eq(ids(getresgid), test_format("%u %u %u", getgid(), getegid(), getegid()));
	ck_assert_int_eq(setfsuid(-1), geteuid());
	ck_assert_errno(getresuid(&id, &id, test_bad_pointer()), EFAULT);
	ck_assert_errno(getresgid(test_bad_pointer(), &id, &id), EFAULT);
	ck_assert_errno(syscall(SYS_getgroups, -1, NULL), EINVAL);
}

TEST(without_capabilities_only_own_ids_can_be_set)
{
	const uid_t uid = getuid();

	drop_caps();
	ck_assert_errno(setuid(uid + 1), EPERM);
	ck_assert_errno(setgid(getgid() + 1), EPERM);
	ck_assert_errno(setreuid(-1, uid + 1), EPERM);
	ck_assert_errno(setresuid(-1, -1, uid + 1), EPERM);
	ck_assert_errno(setgroups(0, NULL), EPERM);
	ck_assert_errno(setuid(-1), EINVAL);
	ck_assert_int_eq(setfsuid(uid + 1), uid);
	ck_assert_int_eq(setfsuid(-1), uid);
	ck_assert_ok(setuid(uid));
	ck_assert_ok(setresgid(-1, -1, -1));
	ck_assert_errno(set_caps(0, CAP_BIT(CAP_CHOWN), 0), EPERM);
	ck_assert_errno(set_caps(0, 0, CAP_BIT(CAP_CHOWN)), EPERM);
	ck_assert_errno(prctl(PR_CAPBSET_DROP, CAP_CHOWN), EPERM);
	ck_assert_errno(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT), EPERM);
}

TEST_IF(setuid_by_root_is_for_good, can_change_ids())
{
	ck_assert_ok(prctl(PR_SET_PDEATHSIG, SIGUSR1));
	ck_assert_ok(setgid(7));
	ck_assert_ok(setuid(5));
	ck_assert_str_eq(ids(getresuid), "5 5 5");
	ck_assert_str_eq(ids(getresgid), "7 7 7");
	ck_assert_uint_eq(getuid(), 5);
	ck_assert_uint_eq(getegid(), 7);
	ck_assert_uint_eq(own_caps().permitted, 0);
	ck_assert_errno(setuid(0), EPERM);
	ck_assert_int_ne(prctl(PR_GET_DUMPABLE), 1);

	int signal;

	ck_assert_ok(prctl(PR_GET_PDEATHSIG, &signal));
	ck_assert_int_eq(signal, 0);
}

TEST_IF(capabilities_follow_the_effective_and_filesystem_uids, can_change_ids())
{
	const uint32_t all = own_caps().permitted;

	ck_assert_ok(seteuid(5));
	ck_assert_uint_eq(own_caps().effective, 0);
	ck_assert_uint_eq(own_caps().permitted, all);
	ck_assert_ok(seteuid(0));
	ck_assert_uint_eq(own_caps().effective, all);
	ck_assert_int_eq(setfsuid(5), 0);
	ck_assert_uint_eq(own_caps().effective & (CAP_BIT(CAP_CHOWN) | CAP_BIT(CAP_SETUID)),
			  CAP_BIT(CAP_SETUID));
	ck_assert_int_eq(setfsuid(0), 5);
	ck_assert_uint_eq(own_caps().effective, all);
}

TEST_IF(the_saved_id_follows_setreuid, can_change_ids())
{
	ck_assert_ok(setresuid(1, 2, 3));
	ck_assert_errno(setreuid(3, -1), EPERM);
	ck_assert_ok(setreuid(-1, 1));
	ck_assert_str_eq(ids(getresuid), "1 1 3");
	ck_assert_ok(setuid(3));
	ck_assert_str_eq(ids(getresuid), "1 3 3");
	ck_assert_ok(setreuid(3, 1));
	ck_assert_str_eq(ids(getresuid), "3 1 1");
}

static void *become_five(void *unused)
{
	syscall(SYS_setuid, 5);
	return (void *)(long)getuid();
}

TEST_IF(ids_belong_to_one_thread, can_change_ids())
{
	pthread_t thread;
	void *seen;

	ck_assert_int_eq(pthread_create(&thread, NULL, become_five, NULL), 0);
	pthread_join(thread, &seen);
	ck_assert_int_eq((long)seen, 5);
	ck_assert_uint_eq(getuid(), 0);
}

TEST_IF(groups_come_back_sorted, can_change_ids())
{
	gid_t groups[3] = { 9, 3, 5 }, invalid = -1;

	ck_assert_ok(setgroups(3, groups));
	ck_assert_int_eq(getgroups(0, NULL), 3);
	ck_assert_errno(getgroups(2, groups), EINVAL);
	ck_assert_errno(getgroups(3, test_bad_pointer()), EFAULT);
	ck_assert_int_eq(getgroups(3, groups), 3);
	ck_assert(groups[0] == 3 && groups[1] == 5 && groups[2] == 9);
	ck_assert_errno(syscall(SYS_setgroups, 65537, groups), EINVAL);
	ck_assert_errno(setgroups(1, &invalid), EINVAL);
	ck_assert_errno(setgroups(1, test_bad_pointer()), EFAULT);
	ck_assert_ok(setgroups(0, NULL));
	ck_assert_int_eq(getgroups(3, groups), 0);
}

TEST(capget_checks_its_header)
{
	struct __user_cap_header_struct header = { 0 };
	struct __user_cap_data_struct words[2];

	ck_assert_ok(syscall(SYS_capget, &header, NULL));
	ck_assert_uint_eq(header.version, _LINUX_CAPABILITY_VERSION_3);
	ck_assert_errno(syscall(SYS_capget, &header, test_bad_pointer()), EFAULT);
	ck_assert_errno(syscall(SYS_capget, test_bad_pointer(), words), EFAULT);
	header.pid = -1;
	ck_assert_errno(syscall(SYS_capget, &header, words), EINVAL);
	header.pid = INT32_MAX;
	ck_assert_errno(syscall(SYS_capget, &header, words), ESRCH);
	ck_assert_errno(syscall(SYS_capset, &header, words), EPERM);
	header = (struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_1, 0 };
	ck_assert_ok(syscall(SYS_capget, &header, test_before_bad_pointer(sizeof(words[0]))));
	header.version = 1;
	ck_assert_errno(syscall(SYS_capget, &header, words), EINVAL);
}

TEST_IF(keepcaps_ambient_and_bounding_sets, can_change_ids())
{
	const uint32_t bit = CAP_BIT(CAP_SETGID);

	ck_assert_ok(prctl(PR_CAPBSET_DROP, CAP_CHOWN));
	ck_assert_int_eq(prctl(PR_CAPBSET_READ, CAP_CHOWN), 0);
	ck_assert_errno(prctl(PR_CAPBSET_READ, 64), EINVAL);
	ck_assert_ok(prctl(PR_SET_KEEPCAPS, 1));
	ck_assert_ok(setuid(5));
	ck_assert_errno(set_caps(0, bit, CAP_BIT(CAP_CHOWN)), EPERM);
	ck_assert_errno(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SETGID, 0, 0), EPERM);
	ck_assert_ok(set_caps(bit, bit, bit));
	ck_assert_ok(setgid(7));
	ck_assert_ok(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SETGID, 0, 0));
	ck_assert_int_eq(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SETGID, 0, 0), 1);
	ck_assert_ok(set_caps(bit, bit, 0));
	ck_assert_int_eq(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SETGID, 0, 0), 0);
}

TEST_IF(locked_securebits_stay, can_change_ids())
{
	const int bits = SECBIT_NO_SETUID_FIXUP | SECBIT_NO_SETUID_FIXUP_LOCKED;

	ck_assert_ok(prctl(PR_SET_SECUREBITS, bits));
	ck_assert_errno(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), EPERM);
	ck_assert_errno(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP_LOCKED), EPERM);
	ck_assert_int_eq(prctl(PR_GET_SECUREBITS), bits);
	ck_assert_ok(setuid(5));
	ck_assert(own_caps().effective & CAP_BIT(CAP_SETUID));
}
