/* host/review/patch.c - libgit2 makes the hunks and the binary data. It knows buffers only as
 * regular files, so the lines that tell of modes, links and empty files are written here. */
#include "host/review/patch.h"

#include <git2.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

#define SNIFFED_BYTES 8000 /* as in git */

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

static void add_side_name(struct text *patch, const char *prefix, const char *path,
			  const struct version *version)
{
	if (version->mode)
		patch_add_name(patch, prefix, path);
	else
		text_add_string(patch, "/dev/null");
}

static void add_file_line(struct text *patch, const char *mark, const char *prefix,
			  const char *path, const struct version *version)
{
	text_add_string(patch, mark);
	add_side_name(patch, prefix, path, version);
	text_add_string(patch, version->mode && strchr(path, ' ') ? "\t\n" : "\n");
}

static void add_id(struct text *patch, const struct version *version, bool whole)
{
	git_oid id = { 0 };

	if (version->mode)
		check(git_odb_hash(&id, text_string(&version->bytes), version->bytes.length,
				   GIT_OBJECT_BLOB));
	text_printf(patch, "%.*s", whole ? GIT_OID_HEXSZ : 7, git_oid_tostr_s(&id));
}

static bool is_binary(const struct text *bytes)
{
	return memchr(text_string(bytes), 0, min(bytes->length, (size_t)SNIFFED_BYTES));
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

static void add_modes(struct text *patch, const char *path, mode_t old, mode_t new)
{
	text_add_string(patch, "diff --git ");
	patch_add_name(patch, "a/", path);
	text_add_string(patch, " ");
	patch_add_name(patch, "b/", path);
	text_add_string(patch, "\n");
	if (!old)
		text_printf(patch, "new file mode %o\n", new);
	else if (!new)
		text_printf(patch, "deleted file mode %o\n", old);
	else if (old != new)
		text_printf(patch, "old mode %o\nnew mode %o\n", old, new);
}

static void add_one(struct text *patch, const char *path, const struct version *old,
		    const struct version *new, bool binary_data, struct patch_counts *counts)
{
	bool binary = is_binary(&old->bytes) || is_binary(&new->bytes);
	bool same = old->bytes.length == new->bytes.length &&
		    !memcmp(text_string(&old->bytes), text_string(&new->bytes), old->bytes.length);

	if (same && old->mode == new->mode)
		return;
	add_modes(patch, path, old->mode, new->mode);
	if (same && old->mode && new->mode)
		return;
	text_add_string(patch, "index ");
	add_id(patch, old, binary);
	text_add_string(patch, "..");
	add_id(patch, new, binary);
	if (old->mode == new->mode)
		text_printf(patch, " %o", old->mode);
	text_add_string(patch, "\n");
	counts->binary |= binary;

	if (binary && binary_data) {
		add_body(patch, &old->bytes, &new->bytes,
			 GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY, "\nGIT binary patch\n",
			 counts);
	} else if (binary) {
		text_add_string(patch, "Binary files ");
		add_side_name(patch, "a/", path, old);
		text_add_string(patch, " and ");
		add_side_name(patch, "b/", path, new);
		text_add_string(patch, " differ\n");
	} else if (!same) {
		add_file_line(patch, "--- ", "a/", path, old);
		add_file_line(patch, "+++ ", "b/", path, new);
		add_body(patch, &old->bytes, &new->bytes, GIT_DIFF_FORCE_TEXT, "\n@@ ", counts);
	}
}

void patch_add(struct text *patch, const char *path, const struct version *old,
	       const struct version *new, bool binary_data, struct patch_counts *counts)
{
	static const struct version none;

	if (old->mode && new->mode && (old->mode ^ new->mode) & S_IFMT) {
		add_one(patch, path, old, &none, binary_data, counts);
		old = &none;
	}
	add_one(patch, path, old, new, binary_data, counts);
}
