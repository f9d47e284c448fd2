/* host/review/gitwalk.c - runs in the jail of gitjail.h, and ends at the first thing that it cannot
 * read. A commit is new if no ref of the host's leads to it, wherever its object lies: an earlier
 * apply may have brought the object alone. */
#include "host/review/gitwalk.h"

#include <git2.h>
#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "host/review/gitreader.h"

#define MAX_PARENTS 8 /* to leave out more only makes more look new */
#define MAX_TAGS    8
#define MAX_TEXT    1000

static git_repository *repository;
static git_odb *host_objects;
static size_t file_number;

/* The host's history, walked only as far as needed. */
static struct table known;
static struct names known_queue;
static size_t known_done;

static void emit(enum finding_kind kind, unsigned mode, const git_oid *id, const char *name,
		 const char *text)
{
	printf("%c%c%zu%c%o%c%s%c%s%c%.*s%c", kind, 0, file_number, 0, mode, 0,
	       id ? git_oid_tostr_s(id) : "", 0, name, 0, kind == FOUND_PATH ? PATH_MAX : MAX_TEXT,
	       text, 0);
}

static no_return void finish(void)
{
	emit(FOUND_END, 0, NULL, "", "");
	_exit(fflush(stdout) ? EXIT_TURRET : 0);
}

static no_return void doubt(const char *why)
{
	emit(FOUND_DOUBT, 0, NULL, "", why);
	finish();
}

static void check(int result)
{
	if (result < 0)
		doubt(git_error_last() ? git_error_last()->message : "libgit2 cannot read it");
}

/* Objects */

struct verifier {
	git_odb *objects;
	struct table seen;
};

/* libgit2 checks the hash of what it reads. Git often does not, so an object under a false name
 * could change a file in a commit that the host already has. */
static int verify_object(const git_oid *id, void *arg)
{
	struct verifier *verifier = arg;
	git_odb_object *object;

	if (!table_mark(&verifier->seen, git_oid_tostr_s(id)))
		doubt("a pack has one object twice");
	check(git_odb_read(&object, verifier->objects, id));
	git_odb_object_free(object);
	return 0;
}

static void verify(git_odb_backend *backend)
{
	struct verifier verifier = { 0 };

	check(git_odb_new(&verifier.objects));
	check(git_odb_add_backend(verifier.objects, backend, 1));
	check(git_odb_foreach(verifier.objects, verify_object, &verifier));
	git_odb_free(verifier.objects);
	table_free(&verifier.seen);
}

static void verify_staged(const struct git_job *job)
{
	git_odb_backend *backend;

	check(git_odb_backend_loose(&backend, job->scratch, -1, 0, 0, 0));
	verify(backend);
	map_for_each(pack, &job->packs.rows, struct table_row, link) {
		scoped_free char *index = string_format("%s/pack/%s", job->scratch, pack->key);
		int result = access(index, F_OK) ? GIT_ENOTFOUND
						 : git_odb_backend_one_pack(&backend, index);

		/* Git passes over half a pack too. */
		if (result == GIT_ENOTFOUND)
			continue;
		check(result);
		verify(backend);
	}
}

/* Unlike git_odb_open(), this follows no alternates. */
static void add_folder(git_odb *objects, const char *path)
{
	git_odb_backend *loose, *packs;

	if (!path)
		return;
	check(git_odb_backend_loose(&loose, path, -1, 0, 0, 0));
	check(git_odb_backend_pack(&packs, path));
	check(git_odb_add_backend(objects, loose, 1));
	check(git_odb_add_backend(objects, packs, 2));
}

static void open_objects(const struct git_job *job)
{
	git_odb_backend *memory;
	git_odb *all;

	check(git_odb_new(&host_objects));
	add_folder(host_objects, job->host_objects);
	check(git_odb_new(&all));
	add_folder(all, job->scratch);
	add_folder(all, job->host_objects);
	check(git_mempack_new(&memory));
	check(git_odb_add_backend(all, memory, 3));
	check(git_repository_wrap_odb(&repository, all));
}

/* Trees */

static void emit_path(const char *path, unsigned mode, const git_oid *id)
{
	git_blob *link = NULL;

	if (mode == GIT_FILEMODE_LINK)
		check(git_blob_lookup(&link, repository, id));

	scoped_free char *target = string_format(
		"%.*s", link ? (int)min(git_blob_rawsize(link), (git_object_size_t)PATH_MAX) : 0,
		link ? (const char *)git_blob_rawcontent(link) : "");

	emit(FOUND_PATH, mode, id, path, target);
	git_blob_free(link);
}

static const git_tree_entry *entry_named(const git_tree *tree, const char *name)
{
	return tree ? git_tree_entry_byname(tree, name) : NULL;
}

static bool is_tree(const git_tree_entry *entry)
{
	return entry && git_tree_entry_type(entry) == GIT_OBJECT_TREE;
}

static git_tree *subtree(const git_tree_entry *entry)
{
	git_tree *tree = NULL;

	if (is_tree(entry))
		check(git_tree_lookup(&tree, repository, git_tree_entry_id(entry)));
	return tree;
}

static bool same_entry(const git_tree_entry *a, const git_tree_entry *b)
{
	return a && b ? git_tree_entry_filemode(a) == git_tree_entry_filemode(b) &&
				git_oid_equal(git_tree_entry_id(a), git_tree_entry_id(b))
		      : a == b;
}

static void compare_trees(const char *folder, git_tree *new, git_tree **olds, size_t count);

static void compare_name(const char *folder, const char *name, const git_tree_entry *new,
			 git_tree **olds, size_t count)
{
	git_tree *subtrees[MAX_PARENTS];

	for (size_t i = 0; i < count; i++) {
		if (same_entry(new, entry_named(olds[i], name)))
			return;
	}

	scoped_free char *path = path_below(folder, name);
	const git_tree_entry *old = entry_named(olds[0], name);

	if (strlen(path) >= PATH_MAX)
		doubt("a path in it is too long");
	if (new && !is_tree(new))
		emit_path(path, git_tree_entry_filemode(new), git_tree_entry_id(new));
	else if (old && !is_tree(old))
		emit_path(path, 0, NULL);
	if (!is_tree(new) && !is_tree(old))
		return;

	git_tree *tree = subtree(new);

	for (size_t i = 0; i < count; i++)
		subtrees[i] = subtree(entry_named(olds[i], name));
	compare_trees(path, tree, subtrees, count);
}

/* Emits what is in none of `olds` as it is in `new`, and frees them all. Any may be NULL. */
static void compare_trees(const char *folder, git_tree *new, git_tree **olds, size_t count)
{
	for (size_t i = 0; new &&i < git_tree_entrycount(new); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(new, i);

		compare_name(folder, git_tree_entry_name(entry), entry, olds, count);
	}
	for (size_t i = 0; olds[0] && i < git_tree_entrycount(olds[0]); i++) {
		const char *name = git_tree_entry_name(git_tree_entry_byindex(olds[0], i));

		if (!entry_named(new, name))
			compare_name(folder, name, NULL, olds, count);
	}
	git_tree_free(new);
	for (size_t i = 0; i < count; i++)
		git_tree_free(olds[i]);
}

/* Commits */

/* What `hex` leads to, through tags; NULL if that is missing. */
static git_object *peel(const char *hex)
{
	git_object *object;
	git_oid id;

	check(git_oid_fromstr(&id, hex));
	for (int tags = 0; tags < MAX_TAGS; tags++) {
		int result = git_object_lookup(&object, repository, &id, GIT_OBJECT_ANY);

		if (result == GIT_ENOTFOUND)
			return NULL;
		check(result);
		if (git_object_type(object) != GIT_OBJECT_TAG)
			return object;
		id = *git_tag_target_id((git_tag *)object);
		git_object_free(object);
	}
	doubt("its tags nest too deeply");
}

static git_tree *tree_of(const char *hex)
{
	git_object *object = hex[0] ? peel(hex) : NULL, *tree = NULL;

	if (object && git_object_type(object) != GIT_OBJECT_BLOB)
		check(git_object_peel(&tree, object, GIT_OBJECT_TREE));
	git_object_free(object);
	return (git_tree *)tree;
}

static git_commit *commit_of(const char *hex)
{
	git_object *object = peel(hex);

	if (object && git_object_type(object) == GIT_OBJECT_COMMIT)
		return (git_commit *)object;
	git_object_free(object);
	return NULL;
}

static void add_known(const char *hex)
{
	if (table_mark(&known, hex))
		names_add(&known_queue, hex);
}

static bool is_known(const git_oid *id)
{
	scoped_free char *hex = string_copy(git_oid_tostr_s(id));

	if (!git_odb_exists(host_objects, id))
		return false;
	while (!table_find(&known, hex) && known_done < known_queue.count) {
		git_commit *commit = commit_of(known_queue.names[known_done++]);

		if (commit)
			table_mark(&known, git_oid_tostr_s(git_commit_id(commit)));
		for (unsigned i = 0; commit && i < git_commit_parentcount(commit); i++)
			add_known(git_oid_tostr_s(git_commit_parent_id(commit, i)));
		git_commit_free(commit);
	}
	return table_find(&known, hex);
}

/* A parent that a shallow clone lacks counts as empty. */
static void read_commit(git_commit *commit, struct names *queue)
{
	git_tree *parents[MAX_PARENTS] = { 0 }, *tree;
	size_t count = git_commit_parentcount(commit);

	emit(FOUND_COMMIT, 0, git_commit_id(commit), git_commit_author(commit)->name,
	     git_commit_summary(commit) ?: "");
	for (size_t i = 0; i < count; i++) {
		names_add(queue, git_oid_tostr_s(git_commit_parent_id(commit, i)));
		if (i < MAX_PARENTS)
			parents[i] = tree_of(queue->names[queue->count - 1]);
	}
	check(git_commit_tree(&tree, commit));
	compare_trees("", tree, parents, max((size_t)1, min(count, (size_t)MAX_PARENTS)));
}

static void read_ref(const struct moved_ref *ref, struct table *seen)
{
	scoped(names_free) struct names queue = { 0 };
	git_object *tip = peel(ref->new);

	if (!tip)
		doubt("it leads to an object that is missing");
	if (ref->old[0] || ref->is_head || git_object_type(tip) == GIT_OBJECT_TREE)
		compare_trees("", tree_of(ref->new), &(git_tree *){ tree_of(ref->old) }, 1);
	names_add(&queue, git_oid_tostr_s(git_object_id(tip)));
	git_object_free(tip);
	for (size_t i = 0; i < queue.count; i++) {
		git_commit *commit =
			table_mark(seen, queue.names[i]) ? commit_of(queue.names[i]) : NULL;

		if (commit && !is_known(git_commit_id(commit)))
			read_commit(commit, &queue);
		git_commit_free(commit);
	}
}

/* Indexes */

static git_index *open_index(const struct git_job *job, const char *name)
{
	scoped_free char *path = path_below(job->scratch, name);
	git_index *index;

	check(git_index_open(&index, path));
	return index;
}

static unsigned marks_of(const git_index_entry *entry)
{
	return entry ? (entry->flags & GIT_INDEX_ENTRY_VALID) |
			       (entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE)
		     : 0;
}

/* An index caches its trees, and `git commit` takes those in place of its entries. */
static void check_cached_trees(git_index *index)
{
	git_oid cached, fresh;
	git_index *plain;

	check(git_index_conflict_cleanup(index));
	check(git_index_new(&plain));
	for (size_t i = 0; i < git_index_entrycount(index); i++)
		check(git_index_add(plain, git_index_get_byindex(index, i)));
	check(git_index_write_tree_to(&cached, index, repository));
	check(git_index_write_tree_to(&fresh, plain, repository));
	if (!git_oid_equal(&cached, &fresh))
		doubt("it would commit other files than it lists");
	git_index_free(plain);
}

static void read_index(const struct git_job *job, size_t number)
{
	scoped_free char *old_name = string_format(OLD_INDEX, number);
	scoped_free char *new_name = string_format(NEW_INDEX, number);
	git_index *old = open_index(job, old_name), *new = open_index(job, new_name);

	for (size_t i = 0; i < git_index_entrycount(new); i++) {
		const git_index_entry *entry = git_index_get_byindex(new, i);
		const git_index_entry *before =
			git_index_get_bypath(old, entry->path, git_index_entry_stage(entry));

		if (marks_of(entry) & ~marks_of(before))
			emit(FOUND_MARK, entry->mode, NULL, entry->path, "");
		if (!before || before->mode != entry->mode ||
		    !git_oid_equal(&before->id, &entry->id))
			emit_path(entry->path, entry->mode, &entry->id);
	}
	for (size_t i = 0, at; i < git_index_entrycount(old); i++) {
		const char *path = git_index_get_byindex(old, i)->path;

		if (git_index_find(&at, new, path))
			emit_path(path, 0, NULL);
	}
	check_cached_trees(new);
	git_index_free(old);
	git_index_free(new);
}

void gitwalk_run(const struct git_job *job)
{
	struct table seen = { 0 };

	file_number = SIZE_MAX;
	check(git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 1));
	check(git_libgit2_opts(GIT_OPT_ENABLE_STRICT_OBJECT_CREATION, 0));
	verify_staged(job);
	open_objects(job);
	for (size_t i = 0; i < job->refs->known.count; i++)
		add_known(job->refs->known.names[i]);
	for (file_number = 0; file_number < job->refs->count; file_number++)
		read_ref(&job->refs->moved[file_number], &seen);
	for (size_t i = 0; i < job->index_count; i++, file_number++)
		read_index(job, i);
	finish();
}
