/* All that a guest can grow in its sentry is bounded for the box as a whole. Most bounds shrink with
 * --memory, which keeps these quick, and shows that each keeps the sentry well within that. */
#include "tests/e2e/hog.h"

static void check_bound(const char *resource, const char *error)
{
	install_hog();
	ck_assert_output(test_format("%s\n", error),
			 "turret run --rm --user 0 --memory 40M ./hog bound %s 2>&1", resource);
}

#define BOUND(resource, error)                  \
	TEST_IF(resource, sentry_is_small())    \
	{                                       \
		check_bound(#resource, #error); \
	}

BOUND(open_files, ENFILE)
BOUND(descriptors, ENOMEM)
BOUND(epoll_items, ENOSPC)
BOUND(poll_waits, ENOMEM)
BOUND(pipe_buffers, ENOMEM)
BOUND(unix_buffers, ENOBUFS)
BOUND(unix_packets, ENOBUFS)
BOUND(in_flight, ETOOMANYREFS)
BOUND(unix_sockets, ENFILE)
BOUND(inet_sockets, ENFILE)
BOUND(tcp_buffers, ENOMEM)
BOUND(datagrams, EAGAIN)
BOUND(watches, ENOSPC)
BOUND(inotify_instances, EMFILE)
BOUND(timers, EAGAIN)
BOUND(signals, EAGAIN)
BOUND(locks, ENOLCK)
BOUND(ptys, ENOSPC)
BOUND(tmpfs_names, ENOSPC)
BOUND(memfd_bytes, ENOSPC)
BOUND(mapped_memfds, ENOMEM)
BOUND(listings, ENOMEM)
BOUND(proc_text, ENOMEM)
BOUND(pinned_names, ENOMEM)
BOUND(groups, ENOMEM)
BOUND(messages, ENOMEM)
BOUND(attachments, ENOMEM)
BOUND(locked_ranges, ENOMEM)
BOUND(call_filters, ENOMEM)
BOUND(aio_events, EAGAIN)
BOUND(xattrs, ENOSPC)

TEST_IF(cached_names_are_dropped, sentry_is_small())
{
	install_hog();
	shell_ok("turret run --rm --memory 16M ./hog missing-names 60000");
}

TEST(folders_nest_only_so_deep)
{
	install_hog();
	ck_assert_output("ENAMETOOLONG\n",
			 "turret run --rm --no-record sh -c 'cd /tmp && $OLDPWD/hog depth 5000'");
}

TEST_IF(arguments_of_programs_that_are_loading, sentry_is_small())
{
	const char *script = "a=$(printf %0100000d 0); a=\"$a $a $a $a\"; "
			     "/bin/true $a && /bin/true $a && echo twice && /bin/true $a $a $a $a";
	struct shell_result run = shell("turret run --rm --memory 12M sh -c '%s'", script);

	ck_assert_str_eq(run.out, "twice\n");
	ck_assert_contains(run.err, "Cannot allocate memory");
}
