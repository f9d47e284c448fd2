#include "host/gateway/notes.h"

#include <stdio.h>

/* Requests go on while the host side is stopped, so their notes need a bound. */
#define WAITING_MAX 65536

static struct link *host;
static uint64_t lost;

void notes_start(struct link *link)
{
	host = link;
}

void note_send(enum link_type type, const struct target *to, const char *words)
{
	struct link_message note = { .type = type, .to = *to };

	if (!host)
		return;
	snprintf(note.words, sizeof(note.words), "%s", words);
	if (host->waiting < WAITING_MAX)
		link_send(host, &note, -1);
	else
		lost++;
}

void notes_catch_up(void)
{
	if (!lost || host->waiting >= WAITING_MAX)
		return;
	link_send(host, &(struct link_message){ .type = LINK_NOTES_LOST, .sent = lost }, -1);
	lost = 0;
}
