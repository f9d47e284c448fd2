#include "host/snapshot/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "host/snapshot/snapshot.h"
#include "store/store.h"

static char failure[2 * KIB];

const char *snapshot_failure(void)
{
	return failure;
}

int snapshot_fail(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	return error;
}

const char *snapshot_strerror(int error)
{
	if (error == -ENOSPC || error == -EDQUOT)
		return "the disk is full ('turret prune' frees space)";
	return store_strerror(error);
}
