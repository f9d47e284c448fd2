/* host/gateway/notes.h - what the gateway tells the host side for the record alone. */
#pragma once

#include "base/link.h"

/* Until then notes go nowhere. `link` must last. */
void notes_start(struct link *link);
/* `type` is LINK_REFUSED or LINK_SECRET_USED. `words` must hold no secret's value. */
void note_send(enum link_type type, const struct target *to, const char *words);
/* Tells how many notes found no room, if any did and there is room now. */
void notes_catch_up(void);
