/* The leftmost form wins, and of those the longest.
 *
 * A box can see how much is held back, and can often have a server echo a guess. If only true
 * prefixes were held, it would learn a value byte by byte. So what is held depends on a form's
 * first LEAD bytes and its length alone: any word that starts like it and is shorter. */
#include "host/gateway/secrets/mask.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"

#define LEAD 2
/* Shorter pieces of base64 would turn up by chance. */
#define BASE64_FORM_MIN 8

static struct form form_make(const char *real, const char *shown)
{
	return (struct form){ string_copy(real), string_copy(shown), strlen(real) };
}

static void form_free(struct form *form)
{
	free(form->real);
	free(form->shown);
}

static void add_form(struct forms *forms, const char *real, const char *shown)
{
	for (size_t i = 0; i < forms->count; i++) {
		if (!strcmp(forms->list[i].real, real))
			return;
	}
	forms->list = alloc_array(forms->list, forms->count + 1, sizeof(*forms->list));
	forms->list[forms->count++] = form_make(real, shown);
}

/* The characters that `value` alone decides when it is encoded after `offset` other bytes. */
static char *base64_core(const char *value, int offset)
{
	scoped_free char *padded = string_format("%*s%s", offset, "", value);
	scoped_text struct text encoded = { 0 };
	size_t start = (8 * offset + 5) / 6, end = 8 * strlen(padded) / 6;

	base64_encode(&encoded, padded, strlen(padded));
	return string_format("%.*s", (int)(end - start), encoded.bytes + start);
}

static void make_url_safe(char *base64)
{
	while ((base64 = strpbrk(base64, "+/")))
		*base64 = *base64 == '+' ? '-' : '_';
}

static void add_base64_forms(struct forms *forms, const struct secret_rule *rule, int offset)
{
	scoped_free char *real = base64_core(rule->value, offset);
	scoped_free char *shown = base64_core(rule->placeholder, offset);

	if (strlen(real) < BASE64_FORM_MIN)
		return;
	add_form(forms, real, shown);
	make_url_safe(real);
	make_url_safe(shown);
	add_form(forms, real, shown);
}

static void add_url_form(struct forms *forms, const struct secret_rule *rule, const char *kept)
{
	scoped_text struct text real = { 0 };

	for (const unsigned char *at = (const unsigned char *)rule->value; *at; at++)
		text_printf(&real, isalnum(*at) || strchr(kept, *at) ? "%c" : "%%%02X", *at);
	add_form(forms, text_string(&real), rule->placeholder);
}

static void add_json_form(struct forms *forms, const struct secret_rule *rule, const char *escaped)
{
	scoped_text struct text real = { 0 };

	for (const char *at = rule->value; *at; at++)
		text_printf(&real, strchr(escaped, *at) ? "\\%c" : "%c", *at);
	add_form(forms, text_string(&real), rule->placeholder);
}

static void add_value(struct forms *forms, const struct secret_rule *rule)
{
	add_form(forms, rule->value, rule->placeholder);
	for (int offset = 0; offset < 3; offset++)
		add_base64_forms(forms, rule, offset);
	add_url_form(forms, rule, "-._~");
	add_url_form(forms, rule, "-._~/");
	add_json_form(forms, rule, "\"\\");
	add_json_form(forms, rule, "\"\\/");
}

struct forms forms_make(const struct secret_rules *rules)
{
	struct forms forms = { 0 };

	for (size_t i = 0; i < rules->count; i++) {
		struct secret_rule rule = rules->list[i];

		add_value(&forms, &rule);
		for (size_t age = 0; age < FORMER_VALUES && rule.former[age] && *rule.former[age];
		     age++) {
			rule.value = rule.former[age];
			add_value(&forms, &rule);
		}
	}
	return forms;
}

void forms_free(struct forms *forms)
{
	for (size_t i = 0; i < forms->count; i++)
		form_free(&forms->list[i]);
	free(forms->list);
}

static size_t form_count(const struct mask *mask)
{
	return mask->forms->count + (mask->extra.length > 0);
}

static const struct form *form_at(const struct mask *mask, size_t index)
{
	return index < mask->forms->count ? &mask->forms->list[index] : &mask->extra;
}

static void index_forms(struct mask *mask)
{
	mask->edition = mask->forms->edition;
	memset(mask->first, 0, sizeof(mask->first));
	memset(mask->second, 0, sizeof(mask->second));
	for (size_t i = 0; i < form_count(mask); i++) {
		const uint8_t *real = (const uint8_t *)form_at(mask, i)->real;
		uint8_t bit = 1 << i % 8;

		mask->first[real[0]] |= bit;
		mask->second[real[1]] |= bit;
		for (size_t any = 0; !real[1] && any < sizeof(mask->second); any++)
			mask->second[any] |= bit;
	}
}

void mask_init(struct mask *mask, const struct forms *forms)
{
	*mask = (struct mask){ .forms = forms };
	index_forms(mask);
}

void mask_set_extra(struct mask *mask, const char *real, const char *shown)
{
	form_free(&mask->extra);
	mask->extra = form_make(real, shown);
	index_forms(mask);
}

static bool could_become(const struct form *form, const char *bytes, size_t length)
{
	if (length >= form->length || memcmp(bytes, form->real, min(length, (size_t)LEAD)) != 0)
		return false;
	for (size_t i = 0; i < length; i++) {
		if ((uint8_t)bytes[i] < ' ')
			return false;
	}
	return !memchr(bytes, ' ', length) || strchr(form->real, ' ');
}

static bool is_undecided(const struct mask *mask, const char *bytes, size_t length)
{
	for (size_t i = 0; i < form_count(mask); i++) {
		if (could_become(form_at(mask, i), bytes, length))
			return true;
	}
	return false;
}

static const struct form *longest_match(const struct mask *mask, const char *bytes, size_t length)
{
	const struct form *longest = NULL;

	for (size_t i = 0; i < form_count(mask); i++) {
		const struct form *form = form_at(mask, i);

		if (form->length <= length && !memcmp(bytes, form->real, form->length) &&
		    (!longest || form->length > longest->length))
			longest = form;
	}
	return longest;
}

/* The last byte always counts as a candidate. */
static size_t next_candidate(const struct mask *mask, const uint8_t *bytes, size_t at,
			     size_t length)
{
	while (at + 1 < length && !(mask->first[bytes[at]] & mask->second[bytes[at + 1]]))
		at++;
	return at;
}

/* Returns how many bytes it has dealt with. */
static size_t scan(const struct mask *mask, const char *bytes, size_t length, bool more_follows,
		   struct text *out)
{
	size_t at = 0, copied = 0;

	while ((at = next_candidate(mask, (const uint8_t *)bytes, at, length)) < length) {
		if (more_follows && is_undecided(mask, bytes + at, length - at))
			break;

		const struct form *form = longest_match(mask, bytes + at, length - at);

		if (!form) {
			at++;
			continue;
		}
		text_add(out, bytes + copied, at - copied);
		text_add_string(out, form->shown);
		at += form->length;
		copied = at;
	}
	text_add(out, bytes + copied, at - copied);
	return at;
}

void mask_feed(struct mask *mask, const char *bytes, size_t length, struct text *out)
{
	scoped_text struct text joined = mask->held;

	mask->held = (struct text){ 0 };
	if (joined.length) {
		text_add(&joined, bytes, length);
		bytes = joined.bytes;
		length = joined.length;
	}

	if (mask->edition != mask->forms->edition)
		index_forms(mask);

	size_t done = scan(mask, bytes, length, true, out);

	if (done < length)
		text_add(&mask->held, bytes + done, length - done);
}

void mask_flush(struct mask *mask, struct text *out)
{
	mask_whole(mask, text_string(&mask->held), mask->held.length, out);
	text_free(&mask->held);
}

void mask_whole(struct mask *mask, const char *bytes, size_t length, struct text *out)
{
	if (mask->edition != mask->forms->edition)
		index_forms(mask);
	scan(mask, bytes, length, false, out);
}

void mask_free(struct mask *mask)
{
	form_free(&mask->extra);
	text_free(&mask->held);
}
