/* Recursion is bounded by DEPTH_MAX and LINKS_MAX. */
#include "host/image/tree.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define DEPTH_MAX 200
#define LINKS_MAX 40
#define NODES_MAX 2000000

#define WHITEOUT ".wh."
#define OPAQUE	 ".wh..wh..opq"

struct walk {
	struct tree *tree;
	const char *path; /* for messages */
	bool make;	  /* missing folders */
	int links;
};

struct tree_file *tree_file_new(mode_t mode)
{
	struct tree_file *file = alloc(struct tree_file);

	file->mode = mode;
	return file;
}

static void release_file(struct tree_file *file)
{
	if (--file->names)
		return;
	if (file->spool)
		unlink(file->spool);
	free(file->spool);
	free(file->target);
	free(file->digest);
	free(file);
}

static uint64_t name_hash(const struct tree_node *folder, const char *name)
{
	return hash_bytes(name, strlen(name), (uintptr_t)folder);
}

static struct tree_node *find_child(const struct tree *tree, const struct tree_node *folder,
				    const char *name)
{
	map_for_each_match(node, &tree->nodes, name_hash(folder, name), struct tree_node, link) {
		if (node->parent == folder && !strcmp(node->name, name))
			return node;
	}
	return NULL;
}

static struct tree_node *add_node(const struct walk *walk, struct tree_node *folder,
				  const char *name, struct tree_file *file)
{
	size_t length = strlen(name);
	struct tree_node *node = alloc_zeroed(sizeof(*node) + length + 1);

	memcpy(node->name, name, length + 1);
	node->parent = folder;
	node->file = file;
	file->names++;
	map_insert(&walk->tree->nodes, &node->link, name_hash(folder, name));
	if (!folder)
		return node;
	node->depth = folder->depth + 1;
	node->path_length = folder->path_length + 1 + length;
	list_append(&folder->children, &node->sibling);
	if (length > NAME_MAX || node->depth > DEPTH_MAX || node->path_length >= PATH_MAX)
		die("the path '%.200s' is too long or too deep", shown(walk->path));
	if (walk->tree->nodes.count > NODES_MAX)
		die("it has more than %d files", NODES_MAX);
	return node;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void remove_node(struct tree *tree, struct tree_node *node)
{
	list_for_each(child, &node->children, struct tree_node, sibling)
		remove_node(tree, child);
	list_remove(&node->sibling);
	map_remove(&tree->nodes, &node->link);
	release_file(node->file);
	free(node);
}

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ 0 };
	tree->root =
		add_node(&(struct walk){ .tree = tree }, NULL, "", tree_file_new(S_IFDIR | 0755));
}

void tree_free(struct tree *tree)
{
	remove_node(tree, take(tree->root));
	map_destroy(&tree->nodes);
}

/* Follows every link, as if the tree's root were the host's. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct tree_node *walk_from(struct walk *walk, struct tree_node *at, const char *path)
{
	scoped_free char *copy = string_copy(path);

	if (path[0] == '/')
		at = walk->tree->root;
	for (char *rest = copy, *name; at && (name = strsep(&rest, "/"));) {
		if (!S_ISDIR(at->file->mode))
			return NULL;
		if (!strcmp(name, ".."))
			at = at->parent ?: at;
		if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
			continue;

		struct tree_node *next = find_child(walk->tree, at, name);

		if (!next && walk->make)
			next = add_node(walk, at, name, tree_file_new(S_IFDIR | 0755));
		if (next && S_ISLNK(next->file->mode))
			next = ++walk->links > LINKS_MAX ? NULL
							 : walk_from(walk, at, next->file->target);
		at = next;
	}
	return at;
}

/* The folder that holds the walk's path, or NULL. `name` gets the rest, which is "" for the root. */
static struct tree_node *walk_to_parent(struct walk *walk, char **name)
{
	scoped_free char *copy = string_copy(walk->path);
	scoped_free char *folder = alloc_zeroed(strlen(copy) + 2);
	const char *last = "";
	char *end = folder;

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (!strcmp(part, ".."))
			die("the path '%.200s' has '..' in it, which no image needs",
			    shown(walk->path));
		if (*part && strcmp(part, ".") != 0) {
			end = stpcpy(stpcpy(end, last), "/");
			last = part;
		}
	}
	*name = string_copy(last);
	return walk_from(walk, walk->tree->root, *folder ? folder : "/");
}

struct tree_file *tree_find(struct tree *tree, const char *path, bool follow)
{
	struct walk walk = { .tree = tree, .path = path };
	scoped_free char *name = NULL;
	struct tree_node *node = walk_to_parent(&walk, &name);

	if (node)
		node = follow ? walk_from(&walk, node, name) : find_child(tree, node, name);
	return node ? node->file : NULL;
}

static void mark_named(const struct tree *tree, struct tree_node *node)
{
	for (; node; node = node->parent)
		node->layer = tree->layer;
}

void tree_put(struct tree *tree, const char *path, struct tree_file *file)
{
	struct walk walk = { .tree = tree, .path = path, .make = true };
	scoped_free char *name = NULL;
	struct tree_node *folder = walk_to_parent(&walk, &name);

	if (!folder || (!*name && !S_ISDIR(file->mode)))
		die("'%.200s' does not lie in a folder", shown(path));

	struct tree_node *node = *name ? find_child(tree, folder, name) : folder;

	if (!node) {
		node = add_node(&walk, folder, name, file);
	} else {
		file->names++;
		release_file(node->file);
		node->file = file;
	}
	if (!S_ISDIR(file->mode)) {
		list_for_each(child, &node->children, struct tree_node, sibling)
			remove_node(tree, child);
	}
	mark_named(tree, node);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void drop_earlier(struct tree *tree, struct tree_node *node)
{
	if (node->layer != tree->layer) {
		remove_node(tree, node);
		return;
	}
	list_for_each(child, &node->children, struct tree_node, sibling)
		drop_earlier(tree, child);
}

bool tree_white_out(struct tree *tree, const char *path)
{
	if (!strstr(path, WHITEOUT))
		return false;

	struct walk walk = { .tree = tree, .path = path };
	scoped_free char *name = NULL;
	struct tree_node *node = walk_to_parent(&walk, &name);

	if (strncmp(name, WHITEOUT, strlen(WHITEOUT)) != 0)
		return false;
	if (node && !strcmp(name, OPAQUE))
		mark_named(tree, node);
	else if (node)
		node = find_child(tree, node, name + strlen(WHITEOUT));
	if (node)
		drop_earlier(tree, node);
	return true;
}
