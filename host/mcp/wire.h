/* host/mcp/wire.h - JSON-RPC 2.0 on standard input and output, one message a line. */
#pragma once

#include <jansson.h>

#include "base/util.h"

enum rpc_error {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_SUCH_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
};

/* `id` is NULL for a notification, and `params` may be NULL. */
typedef void request_handler(json_t *id, const char *method, json_t *params);

/* Reads once, and handles each request that is then whole. It answers malformed ones itself.
 * Returns false at the end of the input. */
bool wire_read(request_handler *handle);

/* Takes `result` over. */
void wire_answer(json_t *id, json_t *result);
void wire_refuse(json_t *id, enum rpc_error code, const char *format, ...) printf_like(3, 4);
