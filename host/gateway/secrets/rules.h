/* host/gateway/secrets/rules.h - the secrets of a run, as the host side hands them to the gateway.
 * Needs no OpenSSL. */
#pragma once

#include "host/network/network.h"

#define SECRET_VALUE_MAX (16 * KIB)
#define FORMER_VALUES	 4
#define HTTP_PORT	 80
#define HTTPS_PORT	 443

/* One place where one secret may go. */
struct secret_rule {
	const char *name; /* for messages; rules with one name have one value */
	const char *value;
	const char *placeholder;
	struct target target;		   /* a port of 0 is 443 */
	const char *path;		   /* empty for all */
	const char *methods;		   /* as "GET,HEAD"; empty for all */
	const char *former[FORMER_VALUES]; /* values, the latest first, or ""; still masked */
};

struct secret_rules {
	struct secret_rule *list;
	size_t count;
	const char *authority; /* the CA's certificate and key, in PEM */
};

/* NULL if `value` can be a secret, else why not, as in "is empty". It never quotes the value. */
const char *secret_value_objection(const char *value);
/* Whether `text` starts as the keys of a well-known issuer do. */
bool secret_looks_like_key(const char *text);

/* Adds a rule, whose `placeholder` is ignored, and returns the placeholder for the caller to free.
 * That is letters, digits, '-' and '_', and works in a credential header, bare, after a scheme such
 * as Bearer or Basic, or inside Basic credentials. Dies on a value that has an objection. It does
 * not allow the host. Call it before secrets_furnish().
 *
 *	secret_add(network, &(struct secret_rule){ .name = "npm's token for HOST", .value = token,
 *						   .target = target, .path = "/npm/" }); */
char *secret_add(struct network *network, const struct secret_rule *rule);
/* The placeholder stays. */
void secret_replace_value(struct network *network, const char *name, const char *value);
void secret_set_authority(struct network *network, const char *pem);

/* The strings point into `network`, until something is added to that. The caller frees `list`. */
struct secret_rules secret_rules_read(const struct network *network);
