/* base/platforms.h - the ways in which a sentry can hold its guests; see docs/platforms.md. */
#pragma once

enum platform_kind {
	PLATFORM_AUTO, /* seccomp where the host allows it, else ptrace */
	PLATFORM_SECCOMP,
	PLATFORM_PTRACE,
};
