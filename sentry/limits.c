#include "sentry/limits.h"

#include "base/clock.h"
#include "sentry/boot.h"

static nanos last_birth;
static bool birth_awaited;

uint64_t limits_memory_in_use(void)
{
	struct message answer = host_ask((struct message){ .type = MESSAGE_MEMORY_USED });

	return (answer.value[0] * GIB + answer.value[1]) * KIB;
}

static void tell_birth(void)
{
	birth_awaited = false;
	host_send((struct message){ .type = MESSAGE_BORN }, -1);
}

void limits_await_birth(const struct message *request)
{
	birth_awaited = true;
	if (last_birth >= request->value[0] * SECOND + request->value[1])
		tell_birth();
}

void limits_on_birth(void)
{
	last_birth = monotonic_now();
	if (birth_awaited)
		tell_birth();
}
