/* sentry/revoke.c - a call that is not listed here ends every answer, so a gap costs only speed. */
#include "sentry/revoke.h"

#include <sys/syscall.h>

#include "platform/platform.h"

/* Threads that go through files side by side make little else. */
static bool changes_no_file(int64_t number)
{
	switch (number) {
	case SYS_stat:
	case SYS_lstat:
	case SYS_fstat:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_clone:
	case SYS_clone3:
	case SYS_rseq:
	case SYS_set_robust_list:
	case SYS_rt_sigprocmask:
	case SYS_exit:
		return true;
	default:
		return false;
	}
}

/* None moves a folder, changes who may search it, or puts a watch on a thread's calls. */
static bool changes_no_folder(int64_t number)
{
	switch (number) {
	case SYS_readlink:
	case SYS_readlinkat:
	case SYS_access:
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_getcwd:
	case SYS_getdents64:
	case SYS_open:
	case SYS_openat:
	case SYS_close:
	case SYS_read:
	case SYS_pread64:
	case SYS_write:
	case SYS_pwrite64:
	case SYS_lseek:
	case SYS_fcntl:
	case SYS_unlink:
	case SYS_mmap:
	case SYS_brk:
	case SYS_arch_prctl:
	case SYS_set_tid_address:
	case SYS_prlimit64:
	case SYS_getrandom:
	case SYS_rt_sigaction:
		return true;
	default:
		return false;
	}
}

void revoke_answers_before(int64_t call_number)
{
	if (changes_no_file(call_number))
		return;
	answers_revoke();
	if (!changes_no_folder(call_number))
		folders_revoke();
}
