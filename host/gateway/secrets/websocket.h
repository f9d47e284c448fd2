/* host/gateway/secrets/websocket.h - masks secrets in the frames that a server sends (RFC 6455).
 * A message's length may change, so frames are made anew; a long one becomes several. */
#pragma once

#include "host/gateway/secrets/mask.h"

/* Starts zeroed. */
struct websocket {
	uint8_t header[10];
	size_t header_length;
	uint64_t left; /* of the frame's payload */
	bool in_message;
	uint8_t opcode; /* of the next data frame for the box */
	struct text data, control;
};

/* Returns NULL, or what is wrong with the frames. */
const char *websocket_feed(struct websocket *socket, struct mask *mask, const char *bytes,
			   size_t length, struct text *out);
void websocket_free(struct websocket *socket);
