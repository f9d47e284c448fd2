/* `network.secrets` is a row of strings, each with its NUL: a tag, and then that record's fields.
 *
 * A placeholder is a function of the secret's name and of its issuer's public prefix. So it needs
 * no storage, outlives a change of the key, and is worth nothing outside a box. */
#include "host/gateway/secrets/rules.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"

#define TAG_RULE      "rule"
#define TAG_AUTHORITY "authority"

/* So that a password which starts like a key by chance gives nothing away. */
#define KEY_REST_MIN 16

/* clang-format off */
/* Clients tell kinds of key apart by these. The first match counts. */
static const char *const public_prefixes[] = {
	"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-", "gsk_", "xai-",
	"AIza", "hf_", "github_pat_", "ghp_", "gho_", "ghs_", "ghu_", "glpat-", "npm_", "pypi-",
	"xoxb-", "xoxp-", "xapp-", "sk_live_", "sk_test_",
};
/* clang-format on */

static const char *public_prefix(const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(public_prefixes); i++) {
		size_t length = strlen(public_prefixes[i]);

		if (!strncmp(value, public_prefixes[i], length) &&
		    strlen(value) >= length + KEY_REST_MIN)
			return public_prefixes[i];
	}
	return "";
}

bool secret_looks_like_key(const char *text)
{
	return *public_prefix(text);
}

const char *secret_value_objection(const char *value)
{
	size_t length = strlen(value);

	if (!length)
		return "is empty";
	if (length > SECRET_VALUE_MAX)
		return "is longer than 16 KiB";
	if (strpbrk(value, "\r\n"))
		return "has more than one line, which an HTTP header cannot carry";
	for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
		if (*at < ' ' || *at == 0x7f)
			return "has a control character, which an HTTP header cannot carry";
	}
	if (value[0] == ' ' || value[length - 1] == ' ')
		return "starts or ends with a space, which an HTTP header cannot carry";
	return NULL;
}

static void put(struct network *network, const char *field)
{
	text_add(&network->secrets, field, strlen(field) + 1);
}

static void put_rule(struct network *network, const struct secret_rule *rule,
		     const char *placeholder)
{
	put(network, TAG_RULE);
	put(network, rule->name);
	put(network, rule->value);
	for (size_t i = 0; i < FORMER_VALUES; i++)
		put(network, rule->former[i] ?: "");
	put(network, placeholder);
	put(network, target_format(&rule->target).text);
	put(network, rule->path && strcmp(rule->path, "/") != 0 ? rule->path : "");
	put(network, rule->methods ?: "");
}

char *secret_add(struct network *network, const struct secret_rule *rule)
{
	const char *objection = secret_value_objection(rule->value);

	if (objection)
		die("the value of %s %s", string_visible(rule->name), objection);

	XXH128_hash_t hash = XXH3_128bits(rule->name, strlen(rule->name));
	/* 36 characters after the prefix, as GitHub's and npm's have. */
	char *placeholder = string_format("%sturret%016" PRIx64 "%014" PRIx64,
					  public_prefix(rule->value), hash.low64, hash.high64 >> 8);

	put_rule(network, rule, placeholder);
	return placeholder;
}

void secret_replace_value(struct network *network, const char *name, const char *value)
{
	struct secret_rules rules = secret_rules_read(network);
	scoped_text struct text old = network->secrets;

	network->secrets = (struct text){ 0 };
	for (size_t i = 0; i < rules.count; i++) {
		struct secret_rule *rule = &rules.list[i];

		if (!strcmp(rule->name, name)) {
			memmove(rule->former + 1, rule->former,
				(FORMER_VALUES - 1) * sizeof(*rule->former));
			rule->former[0] = rule->value;
			rule->value = value;
		}
		put_rule(network, rule, rule->placeholder);
	}
	if (rules.authority)
		secret_set_authority(network, rules.authority);
	free(rules.list);
}

void secret_set_authority(struct network *network, const char *pem)
{
	put(network, TAG_AUTHORITY);
	put(network, pem);
}

static const char *get(const char **at)
{
	const char *field = *at;

	*at += strlen(field) + 1;
	return field;
}

struct secret_rules secret_rules_read(const struct network *network)
{
	struct secret_rules rules = { 0 };
	const char *at = text_string(&network->secrets), *end = at + network->secrets.length;

	while (at < end) {
		if (!strcmp(get(&at), TAG_AUTHORITY)) {
			rules.authority = get(&at);
			continue;
		}
		rules.list = alloc_array(rules.list, rules.count + 1, sizeof(*rules.list));

		struct secret_rule *rule = &rules.list[rules.count++];

		rule->name = get(&at);
		rule->value = get(&at);
		for (size_t i = 0; i < FORMER_VALUES; i++)
			rule->former[i] = get(&at);
		rule->placeholder = get(&at);
		if (!target_parse(get(&at), &rule->target))
			die("the rule for %s names no host", string_visible(rule->name));
		rule->path = get(&at);
		rule->methods = get(&at);
	}
	return rules;
}
