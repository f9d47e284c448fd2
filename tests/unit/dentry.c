/* The name cache, over a filesystem in which every name is a folder unless it is `absent`. */
#include "base/alloc.h"
#include "fs/dentry.h"
#include "tests/harness/test.h"

static struct filesystem fs;
static struct inode *fixed; /* what every lookup gives, if set */
static const char *absent = "";
static long lookups, inodes;

static struct inode *folder_new(void);

static int folder_lookup(struct task *t, struct inode *dir, const char *name, struct inode **found)
{
	lookups++;
	if (!strcmp(name, absent))
		return -ENOENT;
	*found = fixed ? inode_get(fixed) : folder_new();
	return 0;
}

static void folder_release(struct inode *inode)
{
	inodes--;
	free(inode);
}

static struct inode *folder_new(void)
{
	static const struct inode_ops ops = { .lookup = folder_lookup, .release = folder_release };
	struct inode *inode = alloc(struct inode);

	inode_init(inode, &fs, &ops);
	inode->attr.mode = S_IFDIR;
	inodes++;
	return inode;
}

static struct dentry *root_new(nanos lifetime)
{
	static struct dentry *volatile root; /* stays in sight of the leak checker */

	fs.lookup_lifetime = lifetime;
	fs.root = folder_new();
	root = dentry_new_uncached(NULL, "", fs.root);
	return root;
}

static struct dentry *look_up(struct dentry *parent, const char *name, nanos now)
{
	struct dentry *entry = dentry_find(parent, name, strlen(name), now);

	if (!entry && dentry_fetch(NULL, parent, name, strlen(name), &entry))
		ck_abort_msg("cannot look up %s", name);
	return entry;
}

TEST(hits_and_misses_are_kept_for_their_lifetime)
{
	struct dentry *root = root_new(SECOND);
	nanos now = cache_time();

	absent = "absent";
	for (int i = 0; i < 3; i++) {
		dentry_put(look_up(root, "present", now));
		dentry_put(look_up(root, "absent", now));
	}
	ck_assert_int_eq(lookups, 2);
	absent = "";
	ck_assert_ptr_nonnull(look_up(root, "absent", cache_time() + SECOND)->inode);
}

TEST(entry_in_use_survives_only_if_its_file_does)
{
	struct dentry *root = root_new(SECOND);

	fixed = folder_new();

	struct dentry *held = look_up(root, "a", 0);

	ck_assert_ptr_eq(look_up(root, "a", NEVER), held);
	ck_assert(!held->removed);
	inode_put(take(fixed));
	ck_assert_ptr_ne(look_up(root, "a", NEVER), held);
	ck_assert(held->removed);
	dentry_put(held);
	dentry_put(held);
	ck_assert_int_eq(inodes, 2);
}

TEST(nothing_is_kept_without_a_lifetime)
{
	struct dentry *root = root_new(0);
	struct dentry *held = look_up(root, "a", 0);

	dentry_put(look_up(root, "a", 0));
	dentry_put(look_up(held, "b", 0));
	ck_assert_int_eq(lookups, 3);
	dentry_put(held);
	ck_assert_int_eq(inodes, 1);
}

TEST(pruning_spares_what_is_held_or_hot)
{
	struct dentry *root = root_new(NEVER);
	struct dentry *held = look_up(root, "held", 0);
	long count = 450000;

	for (long i = 0; i < count; i++) {
		char name[24];

		snprintf(name, sizeof(name), "%ld", i);
		dentry_put(look_up(root, name, 0));
		dentry_put(look_up(root, "hot", 0));
	}
	ck_assert_int_lt(inodes, count / 2);
	ck_assert_ptr_eq(look_up(root, "held", 0), held);
	ck_assert_int_eq(lookups, count + 2);
}

TEST(deep_chain_is_freed_without_recursion)
{
	struct dentry *at = dentry_get(root_new(0));

	for (int depth = 0; depth < 300000; depth++) {
		struct dentry *child = look_up(at, "d", 0);

		dentry_put(at);
		at = child;
	}
	dentry_put(at);
	ck_assert_int_eq(inodes, 1);
}
