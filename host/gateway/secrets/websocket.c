#include "host/gateway/secrets/websocket.h"

#include <string.h>

/* A frame's first byte */
#define FINAL	 0x80
#define RESERVED 0x70
#define CONTROL	 0x08
#define OPCODE	 0x0f
/* and its second */
#define MASKED	  0x80
#define SHORT_MAX 125
#define LENGTH_16 126
#define LENGTH_64 127

enum { OPCODE_CONTINUATION, OPCODE_TEXT, OPCODE_BINARY, OPCODE_PONG = 10 };

#define FRAME_BYTES (128 * KIB)

static void add_frame(struct text *out, uint8_t first, struct text *payload)
{
	size_t length = payload->length;
	size_t digits = length <= SHORT_MAX ? 0 : length <= UINT16_MAX ? 2 : 8;
	uint8_t header[10] = { first, !digits ? length : digits == 2 ? LENGTH_16 : LENGTH_64 };

	for (size_t i = 0; i < digits; i++)
		header[2 + i] = length >> 8 * (digits - 1 - i);
	text_add(out, header, 2 + digits);
	text_add(out, payload->bytes, length);
	text_free(payload);
}

static void send_data(struct websocket *socket, bool final, struct text *out)
{
	add_frame(out, (final ? FINAL : 0) | socket->opcode, &socket->data);
	socket->opcode = OPCODE_CONTINUATION;
}

static void send_control(struct websocket *socket, struct mask *mask, struct text *out)
{
	struct text payload = { 0 };

	mask_whole(mask, text_string(&socket->control), socket->control.length, &payload);
	text_free(&socket->control);
	if (payload.length > SHORT_MAX) {
		/* The reason for a close must stay UTF-8. */
		payload.length = SHORT_MAX;
		while (payload.length && (payload.bytes[payload.length] & 0xc0) == 0x80)
			payload.length--;
	}
	add_frame(out, socket->header[0], &payload);
}

static bool header_is_whole(const struct websocket *socket)
{
	uint8_t length = socket->header[1];
	size_t digits = length == LENGTH_64 ? 8 : length == LENGTH_16 ? 2 : 0;

	return socket->header_length == 2 + digits;
}

static const char *begin_frame(struct websocket *socket)
{
	uint8_t first = socket->header[0], opcode = first & OPCODE;

	socket->left = socket->header_length == 2 ? socket->header[1] : 0;
	for (size_t i = 2; i < socket->header_length; i++)
		socket->left = socket->left << 8 | socket->header[i];
	if (first & RESERVED || socket->header[1] & MASKED)
		return "a frame is compressed or masked";
	if (opcode > (opcode & CONTROL ? OPCODE_PONG : OPCODE_BINARY))
		return "a frame is of an unknown kind";
	if (opcode & CONTROL)
		return first & FINAL && socket->left <= SHORT_MAX ? NULL
								  : "a control frame is too long";
	if (socket->in_message != (opcode == OPCODE_CONTINUATION))
		return "a message's frames are out of order";
	if (!socket->in_message)
		socket->opcode = opcode;
	socket->in_message = !(first & FINAL);
	return NULL;
}

static void end_frame(struct websocket *socket, struct mask *mask, struct text *out)
{
	socket->header_length = 0;
	if (socket->header[0] & CONTROL) {
		send_control(socket, mask, out);
	} else if (!socket->in_message) {
		mask_flush(mask, &socket->data);
		send_data(socket, true, out);
	} else if (socket->data.length) {
		send_data(socket, false, out);
	}
}

const char *websocket_feed(struct websocket *socket, struct mask *mask, const char *bytes,
			   size_t length, struct text *out)
{
	for (size_t taken; length; bytes += taken, length -= taken) {
		taken = socket->left ? min(socket->left, length) : 1;
		if (!socket->left) {
			socket->header[socket->header_length++] = *bytes;
			if (!header_is_whole(socket))
				continue;

			const char *objection = begin_frame(socket);

			if (objection)
				return objection;
		} else if (socket->header[0] & CONTROL) {
			text_add(&socket->control, bytes, taken);
			socket->left -= taken;
		} else {
			mask_feed(mask, bytes, taken, &socket->data);
			socket->left -= taken;
		}
		if (!socket->left)
			end_frame(socket, mask, out);
		else if (socket->data.length >= FRAME_BYTES)
			send_data(socket, false, out);
	}
	return NULL;
}

void websocket_free(struct websocket *socket)
{
	text_free(&socket->data);
	text_free(&socket->control);
}
