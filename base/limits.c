#include "base/limits.h"

#include <string.h>

#include "base/clock.h"
#include "base/message.h"

#define REPEAT_AFTER (10 * SECOND)

uint64_t box_limits[LIMIT_COUNT] = { [0 ... LIMIT_COUNT - 1] = UNLIMITED };
static int channel = -1;

void limits_init(const uint64_t limits[LIMIT_COUNT], int channel_fd)
{
	memcpy(box_limits, limits, sizeof(box_limits));
	channel = channel_fd;
}

void limit_reached(enum limit limit)
{
	static nanos quiet_until[LIMIT_HOST_DISK + 1];

	if (monotonic_now() < quiet_until[limit])
		return;
	quiet_until[limit] = monotonic_now() + REPEAT_AFTER;
	message_send(channel, (struct message){ MESSAGE_LIMIT_REACHED, { limit } }, -1);
}
