/* host/review/patch.c - libgit2 makes the hunks and the binary data. It knows buffers only as
 * regular files, so the lines that tell of modes, links and empty files are written here. */
#include "host/review/patch.h"

#include <git2.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

static void check(int result)
{
	if (result < 0)
		die("cannot make the patch: %s", git_error_last() ? git_error_last()->message : "");
}

static bool needs_escape(unsigned char byte)
{
	return byte < ' ' || byte >= 0x7f || byte == '"' || byte == '\\';
}

void patch_add_name(struct text *patch, const char *prefix, const char *path)
{
	bool quoted = false;

	for (const char *at = path; *at; at++)
		quoted |= needs_escape(*at);
	text_printf(patch, "%s%s", quoted ? "\"" : "", prefix);
	for (const char *at = path; *at; at++) {
		if (*at == '"' || *at == '\\')
			text_printf(patch, "\\%c", *at);
		else if (*at == '\t' || *at == '\n')
			text_add_string(patch, *at == '\t' ? "\\t" : "\\n");
		else if (needs_escape(*at))
			text_printf(patch, "\\%03o", (unsigned char)*at);
		else
			text_add(patch, at, 1);
	}
	text_add_string(patch, quoted ? "\"" : "");
}

static void add_side_name(struct text *patch, const char *prefix, const struct version *version)
{
	if (version->mode)
		patch_add_name(patch, prefix, version->path);
	else
		text_add_string(patch, "/dev/null");
}

static void add_file_line(struct text *patch, const char *mark, const char *prefix,
			  const struct version *version)
{
	text_add_string(patch, mark);
	add_side_name(patch, prefix, version);
	text_add_string(patch, version->mode && strchr(version->path, ' ') ? "\t\n" : "\n");
}

static void add_id(struct text *patch, const struct version *version, bool whole)
{
	git_oid id = { 0 };

	if (version->mode)
		check(git_odb_hash(&id, text_string(&version->bytes), version->bytes.length,
				   GIT_OBJECT_BLOB));
	text_printf(patch, "%.*s", whole ? GIT_OID_HEXSZ : 7, git_oid_tostr_s(&id));
}

/* Adds libgit2's patch from the line that starts with `start`. */
static void add_body(struct text *patch, const struct text *old, const struct text *new,
		     uint32_t flags, const char *start, struct patch_counts *counts)
{
	git_diff_options options;
	git_buf printed = { 0 };
	size_t added, removed;
	git_patch *made;

	check(git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION));
	options.flags = flags;
	check(git_patch_from_buffers(&made, text_string(old), old->length, "file", text_string(new),
				     new->length, "file", &options));
	check(git_patch_to_buf(&printed, made));
	check(git_patch_line_stats(NULL, &added, &removed, made));

	const char *body = memmem(printed.ptr, printed.size, start, strlen(start));

	if (!body)
		die("cannot make the patch: libgit2 finds no difference");
	text_add(patch, body + 1, printed.ptr + printed.size - body - 1);
	counts->added += added;
	counts->removed += removed;
	git_buf_dispose(&printed);
	git_patch_free(made);
}

static void add_heading(struct text *patch, const struct version *old, const struct version *new)
{
	text_add_string(patch, "diff --git ");
	patch_add_name(patch, "a/", old->path);
	text_add_string(patch, " ");
	patch_add_name(patch, "b/", new->path);
	text_add_string(patch, "\n");
	if (!old->mode)
		text_printf(patch, "new file mode %o\n", new->mode);
	else if (!new->mode)
		text_printf(patch, "deleted file mode %o\n", old->mode);
	else if (old->mode != new->mode)
		text_printf(patch, "old mode %o\nnew mode %o\n", old->mode, new->mode);
	if (!new->similarity)
		return;
	text_printf(patch, "similarity index %d%%\nrename from ", new->similarity);
	patch_add_name(patch, "", old->path);
	text_add_string(patch, "\nrename to ");
	patch_add_name(patch, "", new->path);
	text_add_string(patch, "\n");
}

static void add_one(struct text *patch, const struct version *old, const struct version *new,
		    enum patch_style style, struct patch_counts *counts)
{
	bool binary = text_is_binary(&old->bytes) || text_is_binary(&new->bytes);
	bool same = old->bytes.length == new->bytes.length &&
		    !memcmp(text_string(&old->bytes), text_string(&new->bytes), old->bytes.length);
	scoped_text struct text hunks = { 0 };

	if (same && old->mode == new->mode && !new->similarity)
		return;
	add_heading(patch, old, new);
	if (same && old->mode && new->mode)
		return;
	if (!binary && !same)
		add_body(&hunks, &old->bytes, &new->bytes, GIT_DIFF_FORCE_TEXT, "\n@@ ", counts);
	/* A pipe may end at a terminal too. */
	binary |= style == PATCH_TO_APPLY && text_count_controls(&hunks);
	counts->binary |= binary;

	text_add_string(patch, "index ");
	add_id(patch, old, binary);
	text_add_string(patch, "..");
	add_id(patch, new, binary);
	if (old->mode == new->mode)
		text_printf(patch, " %o", old->mode);
	text_add_string(patch, "\n");

	if (binary && style == PATCH_TO_APPLY) {
		add_body(patch, &old->bytes, &new->bytes,
			 GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY, "\nGIT binary patch\n",
			 counts);
	} else if (binary) {
		text_add_string(patch, "Binary files ");
		add_side_name(patch, "a/", old);
		text_add_string(patch, " and ");
		add_side_name(patch, "b/", new);
		text_add_string(patch, " differ\n");
	} else if (!same) {
		add_file_line(patch, "--- ", "a/", old);
		add_file_line(patch, "+++ ", "b/", new);
		text_add(patch, hunks.bytes, hunks.length);
	}
}

void patch_add(struct text *patch, const struct version *old, const struct version *new,
	       enum patch_style style, struct patch_counts *counts)
{
	const struct version none = { .path = new->path };

	if (old->mode && new->mode && (old->mode ^ new->mode) & S_IFMT) {
		add_one(patch, old, &none, style, counts);
		old = &none;
	}
	add_one(patch, old, new, style, counts);
}
