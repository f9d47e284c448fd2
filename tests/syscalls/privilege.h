/* tests/syscalls/privilege.h - a test's own capabilities and ids. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "tests/harness/test.h"

#define CAP_BIT(capability) (1U << (capability))

/* The first 32 capabilities. */
static inline struct __user_cap_data_struct own_caps(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct words[2] = { 0 };

	syscall(SYS_capget, &header, words);
	return words[0];
}

static inline long set_caps(uint32_t effective, uint32_t permitted, uint32_t inheritable)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct words[2] = { { effective, permitted, inheritable } };

	return syscall(SYS_capset, &header, words);
}

static inline void drop_caps(void)
{
	ck_assert_ok(set_caps(0, 0, 0));
}

static inline bool can_change_ids(void)
{
	const uint32_t needed = CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETGID) | CAP_BIT(CAP_SETPCAP);

	return !geteuid() && (own_caps().effective & needed) == needed;
}
