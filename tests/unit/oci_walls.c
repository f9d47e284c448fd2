/* What a container's keeper makes of requests that no sound sentry sends, and of cgroup v2. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/network/network.h"
#include "host/oci/files.h"
#include "host/oci/resources.h"
#include "tests/harness/test.h"

enum { WRITABLE, READ_ONLY, NO_VOLUME };

static struct view_entry view[3];
static const struct boot boot = { .view = view, .view_count = 3 };

static void make_volumes(void)
{
	ck_assert_ok(mkdir("volume", 0755));
	ck_assert_ok(mkfifo("volume/fifo", 0644));
	ck_assert_ok(symlink("..", "volume/up"));
	ck_assert_ok(symlink("../outside", "volume/link"));
	test_write_file("volume/file", "inside");
	test_write_file("outside", "outside");
	view[WRITABLE].fd = view[READ_ONLY].fd = ck_assert_ok(open("volume", O_PATH));
	view[READ_ONLY].flags = VIEW_READ_ONLY;
	view[NO_VOLUME].fd = -1;
}

static int ask(unsigned type, unsigned mount, unsigned flags, const char *path, const char *other)
{
	struct container_request request = { .type = type, .mount = mount, .flags = flags };
	int fd = -1;

	request.mode = type == ASK_CREATE ? flags : 0;
	snprintf(request.path, PATH_MAX, "%s", path);
	snprintf(request.other, PATH_MAX, "%s", other);
	return files_serve(&boot, &request, false, &fd);
}

TEST(no_path_leads_out_of_a_volume)
{
	const char *const ways[] = { "../outside", "up/outside", "..",
				     test_format("%s/outside", getcwd(test_alloc(999), 999)) };
	struct stat status;

	make_volumes();
	ck_assert_int_eq(ask(ASK_OPEN, WRITABLE, O_RDWR, "file", ""), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		ck_assert_int_lt(ask(ASK_OPEN, WRITABLE, O_RDONLY, ways[i], ""), 0);
		ck_assert_int_lt(ask(ASK_CHANGE, WRITABLE, CHANGE_MODE, ways[i], ""), 0);
		ck_assert_int_lt(ask(ASK_REMOVE, WRITABLE, 0, ways[i], ""), 0);
		ck_assert_int_lt(ask(ASK_LINK, WRITABLE, 0, ways[i], "new"), 0);
		ck_assert_int_lt(ask(ASK_RENAME, WRITABLE, 0, "file", ways[i]), 0);
	}
	ck_assert_int_lt(ask(ASK_CREATE, WRITABLE, S_IFREG, "../new", ""), 0);
	ck_assert_int_lt(ask(ASK_CREATE, WRITABLE, S_IFREG, "up/new", ""), 0);
	ck_assert_int_lt(ask(ASK_OPEN, WRITABLE, O_RDONLY, "link", ""), 0);
	ck_assert_int_lt(ask(ASK_CHANGE, WRITABLE, CHANGE_MODE, "link", ""), 0);
	ck_assert_int_lt(ask(ASK_CHANGE, WRITABLE, CHANGE_SIZE, "link", ""), 0);
	ck_assert_ok(stat("outside", &status));
	ck_assert_int_eq(status.st_mode & ALLPERMS, 0644);
	ck_assert_file("outside", "outside");
}

TEST(only_files_and_folders_are_opened_and_no_device_is_made)
{
	make_volumes();
	ck_assert_int_eq(ask(ASK_OPEN, WRITABLE, O_RDONLY, "fifo", ""), -ENXIO);
	ck_assert_int_eq(ask(ASK_OPEN, WRITABLE, O_RDWR | O_TRUNC, "file", ""), -EINVAL);
	ck_assert_int_eq(ask(ASK_CREATE, WRITABLE, S_IFBLK, "disk", ""), -EPERM);
	ck_assert_int_eq(ask(ASK_CREATE, WRITABLE, S_IFCHR, "memory", ""), -EPERM);
	ck_assert_int_eq(ask(ASK_OPEN, NO_VOLUME, O_RDONLY, "", ""), -EINVAL);
	ck_assert_int_eq(ask(ASK_OPEN, 99, O_RDONLY, "", ""), -EINVAL);
}

TEST(a_read_only_volume_takes_no_change)
{
	make_volumes();
	ck_assert_int_eq(ask(ASK_OPEN, READ_ONLY, O_RDONLY, "file", ""), 0);
	ck_assert_int_eq(ask(ASK_OPEN, READ_ONLY, O_RDWR, "file", ""), -EROFS);
	for (unsigned type = ASK_CREATE; type <= ASK_CHANGE; type++)
		ck_assert_int_eq(ask(type, READ_ONLY, S_IFREG | 0644, "file", "new"), -EROFS);
}

TEST(under_an_allowlist_only_the_loopback_passes_and_not_its_name_server)
{
	const struct network network = { .passes = PASSES_LOOPBACK };
	const char *const closed[] = { "127.0.0.1:53", "10.0.0.1:80", "192.0.2.1:80", "a.test:80" };
	struct target target;

	ck_assert(target_parse("127.0.0.1:80", &target));
	ck_assert_int_eq(network_judge(&network, &target), VERDICT_ALLOWED);
	for (size_t i = 0; i < ARRAY_SIZE(closed); i++) {
		ck_assert(target_parse(closed[i], &target));
		ck_assert_int_eq(network_judge(&network, &target), VERDICT_UNLISTED);
	}
}

TEST(resources_become_the_files_of_cgroup_v2)
{
	static struct resources resources;
	scoped_text struct text written = { 0 };

	test_write_file("resources",
			"{ \"memory\": { \"limit\": 100, \"swap\": 150, \"reservation\": -1 },"
			"  \"cpu\": { \"shares\": 1024, \"quota\": 50000, \"cpus\": \"0-1\" },"
			"  \"unified\": { \"memory.high\": \"90\" } }");
	resources_read(document_load("resources", ""), true, &resources);
	for (size_t i = 0; i < resources.count; i++)
		text_printf(&written, "%s=%s;", resources.settings[i].file,
			    resources.settings[i].value);
	ck_assert_str_eq(written.bytes, "memory.max=100;memory.low=max;memory.swap.max=50;"
					"cpuset.cpus=0-1;cpu.weight=39;cpu.max=50000 100000;"
					"memory.high=90;");
}
