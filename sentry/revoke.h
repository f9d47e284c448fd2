/* sentry/revoke.h - ends the answers that stubs hold, before a call that could make one false. */
#pragma once

#include <stdint.h>

void revoke_answers_before(int64_t call_number);
