/* A placeholder that is out of its scope goes to the server as it is. */
#include "host/gateway/secrets/scope.h"

#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/gateway/notes.h"
#include "host/gateway/secrets/path.h"

#define BASIC "Basic "

/* clang-format off */
static const char *const credential_headers[] = {
	"authorization", "*-authorization", "*-auth", "token", "*-token", "*-secret", "*apikey",
	"*api-key", "*-access-key", "*-application-key", "*-auth-key", "*-subscription-key", NULL,
};

/* Meant for somebody else, or kept by the server for all to read. */
static const char *const never_credentials[] = { "proxy-*", "*-meta-*", "*idempotency*", NULL };

/* With these, some servers act on another host, path or method than the request's own. */
static const char *const host_overrides[] = {
	"forwarded", "x-forwarded-host", "x-forwarded-server", "x-host", "x-original-host",
	"x-http-host-override", NULL,
};
static const char *const path_overrides[] = {
	"x-original-ur[il]*", "x-rewrite-url", "x-forwarded-prefix", "x-forwarded-uri",
	"destination", NULL,
};
static const char *const method_overrides[] = {
	"x-http-method", "*method-override", "x-forwarded-method", "x-original-method", NULL,
};
/* clang-format on */

/* A rule's checks in order, so that the rule which gets furthest explains the refusal. */
enum outcome {
	NOT_ENCRYPTED,
	OTHER_HOST,
	IS_TRACE,
	REROUTED,
	OTHER_PATH,
	ODD_PATH,
	OTHER_METHOD,
	FITS
};

static const char *const explanations[] = {
	[OTHER_HOST] = "no rule for it names that host and port",
	[NOT_ENCRYPTED] = "plain HTTP gets no secret",
	[IS_TRACE] = "TRACE gets no secret",
	[REROUTED] = "the request asks the server to take it for another",
	[OTHER_PATH] = "the path is outside its rules",
	[ODD_PATH] = "the path is spelled in a way that servers read differently",
	[OTHER_METHOD] = "its rule does not list the method",
};

bool rule_covers_host(const struct secret_rule *rule, const struct target *server)
{
	return target_same_host(&rule->target, server) &&
	       (rule->target.port ?: HTTPS_PORT) == server->port;
}

static bool has_header(const struct scope *scope, const char *const *patterns)
{
	for (struct field field = { 0 }; message_next_field(scope->request, &field);) {
		if (field_is_one_of(&field, patterns))
			return true;
	}
	return false;
}

static bool query_overrides_method(const char *target)
{
	const char *query = strchrnul(target, '?');
	scoped_text struct text decoded = { 0 };

	return !percent_decode(query, strlen(query), &decoded) ||
	       memmem(text_string(&decoded), decoded.length, "_method", strlen("_method"));
}

static bool is_rerouted(const struct scope *scope, const struct secret_rule *rule)
{
	return scope->target[0] != '/' || scope->target[1] == '/' || scope->target[1] == '\\' ||
	       has_header(scope, host_overrides) ||
	       (*rule->path && has_header(scope, path_overrides)) ||
	       (*rule->methods &&
		(has_header(scope, method_overrides) || query_overrides_method(scope->target)));
}

static bool lists_method(const char *methods, const char *method)
{
	scoped_free char *list = string_format(",%s,", methods);
	scoped_free char *entry = string_format(",%s,", method);

	return strstr(list, entry);
}

static const char *method_of(const struct scope *scope)
{
	return llhttp_method_name(scope->request->parser.method);
}

static enum outcome judge_rule(const struct scope *scope, const struct secret_rule *rule)
{
	if (!scope->encrypted)
		return NOT_ENCRYPTED;
	if (!rule_covers_host(rule, scope->server))
		return OTHER_HOST;
	if (scope->request->parser.method == HTTP_TRACE)
		return IS_TRACE;
	if (is_rerouted(scope, rule))
		return REROUTED;
	if (*rule->path && !path_has_prefix(scope->target, rule->path))
		return OTHER_PATH;
	if (*rule->path && !path_is_plain(scope->target))
		return ODD_PATH;
	if (*rule->methods && !lists_method(rule->methods, method_of(scope)))
		return OTHER_METHOD;
	return FITS;
}

/* Of all the rules for the same secret as `secret`. */
static enum outcome judge(const struct scope *scope, const struct secret_rule *secret)
{
	enum outcome best = NOT_ENCRYPTED;

	for (size_t i = 0; i < scope->rules->count; i++) {
		const struct secret_rule *rule = &scope->rules->list[i];

		if (!strcmp(rule->placeholder, secret->placeholder))
			best = max(best, judge_rule(scope, rule));
	}
	return best;
}

static void explain(const struct scope *scope, const struct secret_rule *secret, const char *why)
{
	if (!scope->notice->length)
		text_printf(scope->notice, "kept %s out of a %s to %s: %s", secret->name,
			    method_of(scope), target_format(scope->server).text, why);
}

/* Swaps the first of each placeholder that is in scope. Returns whether there was one. */
static bool swap(const struct scope *scope, const enum outcome *outcomes, char **credentials)
{
	bool swapped = false;

	for (size_t i = 0; i < scope->rules->count; i++) {
		const struct secret_rule *secret = &scope->rules->list[i];
		const char *found = strstr(*credentials, secret->placeholder);

		if (found && outcomes[i] != FITS) {
			explain(scope, secret, explanations[outcomes[i]]);
		} else if (found) {
			scoped_free char *old = *credentials;

			*credentials =
				string_format("%.*s%s%s", (int)(found - old), old, secret->value,
					      found + strlen(secret->placeholder));
			swapped = true;
			note_send(LINK_SECRET_USED, scope->server, secret->name);
		}
	}
	return swapped;
}

static void swap_inside_basic(const struct scope *scope, const enum outcome *outcomes, char **value)
{
	const char *shown = *value + strlen(BASIC) + strspn(*value + strlen(BASIC), " ");
	scoped_text struct text decoded = { 0 }, real = { 0 };

	if (!base64_decode(&decoded, shown) || strlen(text_string(&decoded)) != decoded.length)
		return;

	scoped_free char *credentials = string_copy(text_string(&decoded));

	if (!swap(scope, outcomes, &credentials))
		return;
	base64_encode(&real, credentials, strlen(credentials));
	mask_set_extra(scope->mask, real.bytes, shown);
	free(*value);
	*value = string_format(BASIC "%s", real.bytes);
}

static void explain_stray(const struct scope *scope, const char *text)
{
	for (size_t i = 0; i < scope->rules->count; i++) {
		if (strstr(text, scope->rules->list[i].placeholder))
			explain(scope, &scope->rules->list[i],
				"only a credential header, such as Authorization, gets a secret");
	}
}

static void write_field(const struct scope *scope, const enum outcome *outcomes,
			const struct field *field, struct text *out)
{
	scoped_free char *value = string_copy(field->value);

	if (!field_is_one_of(field, credential_headers) ||
	    field_is_one_of(field, never_credentials))
		explain_stray(scope, value);
	else if (!swap(scope, outcomes, &value) && !strncasecmp(value, BASIC, strlen(BASIC)))
		swap_inside_basic(scope, outcomes, &value);
	text_printf(out, "%s: %s\r\n", field->name, value);
}

void scope_write_head(const struct scope *scope, const char *const *dropped, struct text *out)
{
	scoped_free enum outcome *outcomes =
		alloc_array(NULL, scope->rules->count, sizeof(*outcomes));

	for (size_t i = 0; i < scope->rules->count; i++)
		outcomes[i] = judge(scope, &scope->rules->list[i]);
	text_printf(out, "%s %s HTTP/1.%d\r\n", method_of(scope), scope->target,
		    scope->request->parser.http_minor);
	for (struct field field = { 0 }; message_next_field(scope->request, &field);) {
		if (!field_is_one_of(&field, dropped))
			write_field(scope, outcomes, &field, out);
	}
	explain_stray(scope, scope->target);
}
