/* host/terminal/notices.h - keeps Turret's own lines off the screen of a full-screen program.
 * A job has the screen once it reads the box's terminal key by key, and while it is on the
 * alternate screen. Lines wait meanwhile, in bounded memory. Only the relay calls these. */
#pragma once

#include "base/text.h"

void notices_set_key_by_key(bool key_by_key);
/* Takes all that goes to the terminal, in any pieces. */
void notices_watch_screen(const char *bytes, size_t length);
bool notices_screen_taken(void);

void notices_hold(const char *lines, size_t length);
bool notices_waiting(void);
/* Hands over what was held. */
struct text notices_take(void);
