/* Extended attributes. */
#include <sys/mman.h>
#include <sys/xattr.h>

#include "tests/syscalls/files.h"

/* Some filesystems, such as tmpfs before Linux 6.6, have none. */
static bool supported_in(const char *folder)
{
	return getxattr(folder ?: "/tmp", "user.absent", NULL, 0) < 0 && errno == ENODATA;
}

#define TEST_IF_SUPPORTED(name) TEST_IF(name, supported_in(getenv("TMPDIR")))

static char *value_of(int fd, const char *name)
{
	char *value = test_alloc(100);

	ck_assert_ok(fgetxattr(fd, name, value, 99));
	return value;
}

static void set_get_list_and_remove(int fd)
{
	char buffer[200];

	ck_assert_errno(fsetxattr(fd, "user.a", "1", 1, XATTR_REPLACE), ENODATA);
	ck_assert_ok(fsetxattr(fd, "user.a", "one", 3, XATTR_CREATE));
	ck_assert_errno(fsetxattr(fd, "user.a", "1", 1, XATTR_CREATE), EEXIST);
	ck_assert_ok(fsetxattr(fd, "user.empty", NULL, 0, 0));
	ck_assert_ok(fsetxattr(fd, "user.a", "other", 5, 0));
	ck_assert_str_eq(value_of(fd, "user.a"), "other");
	ck_assert_int_eq(fgetxattr(fd, "user.a", NULL, 0), 5);
	ck_assert_errno(fgetxattr(fd, "user.a", buffer, 4), ERANGE);
	ck_assert_ok(fremovexattr(fd, "user.a"));
	ck_assert_errno(fremovexattr(fd, "user.a"), ENODATA);
	ck_assert_errno(flistxattr(fd, buffer, 3), ERANGE);

	size_t length = ck_assert_ok(flistxattr(fd, buffer, sizeof(buffer)));

	ck_assert(memmem(buffer, length, "user.empty", 11) && !memmem(buffer, length, "user.a", 7));
	ck_assert_errno(fsetxattr(fd, "unknown.a", "1", 1, 0), EOPNOTSUPP);
	ck_assert_errno(fsetxattr(fd, "user.", "1", 1, 0), EINVAL);
	ck_assert_errno(fsetxattr(fd, "user.a", test_bad_pointer(), 1, 0), EFAULT);
}

TEST_IF_SUPPORTED(files_and_folders_have_them)
{
	make_file("file");
	set_get_list_and_remove(open("file", O_RDONLY));
	set_get_list_and_remove(open(".", O_RDONLY));
}

TEST_IF(files_in_memory_have_them, supported_in("/dev/shm"))
{
	set_get_list_and_remove(ck_assert_ok(open("/dev/shm", O_TMPFILE | O_RDWR, 0600)));
}

TEST_IF_SUPPORTED(they_belong_to_the_file_not_its_name)
{
	make_file("file");
	make_link("file", "link");
	ck_assert_ok(setxattr("link", "user.a", "1", 1, 0));
	ck_assert_errno(lsetxattr("link", "user.a", "1", 1, 0), EPERM);
	ck_assert_errno(lgetxattr("link", "user.a", NULL, 0), ENODATA);
	ck_assert_ok(rename("file", "moved"));
	test_write_file("moved", "new text");
	ck_assert_str_eq(value_of(open("moved", O_RDONLY), "user.a"), "1");
	make_file("file");
	ck_assert_errno(getxattr("file", "user.a", NULL, 0), ENODATA);
}

TEST_IF_SUPPORTED(namespaces_have_their_permissions)
{
	become_ordinary();
	make_file("file");
	ck_assert_errno(setxattr("file", "trusted.a", "1", 1, 0), EPERM);
	ck_assert_errno(getxattr("file", "trusted.a", NULL, 0), ENODATA);
	ck_assert_ok(chmod("file", 0));
	ck_assert_errno(setxattr("file", "user.a", "1", 1, 0), EACCES);
	ck_assert_errno(getxattr("file", "user.a", NULL, 0), EACCES);
}
