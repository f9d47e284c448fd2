/* platform/ptrace/options.h - the only options that the sentry's filter lets it trace with. */
#pragma once

#include <sys/ptrace.h>

#define TRACER_OPTIONS \
	(PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)
