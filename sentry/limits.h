/* sentry/limits.h - the sentry's dealings with host/limits/. Runs under the kernel lock. */
#pragma once

#include "base/limits.h"
#include "base/message.h"

/* In bytes, as the host side measures it. */
uint64_t limits_memory_in_use(void);

/* Takes a MESSAGE_TELL_BIRTH. */
void limits_await_birth(const struct message *request);
/* For struct platform_client. */
void limits_on_birth(void);
