/* Piped and redirected streams: exact, streamed, kept apart, and never read ahead. */
#include "tests/harness/shell.h"

#define RUN "turret run --rm -- "

TEST(bytes_are_exact)
{
	shell_ok("head -c 3000000 /dev/urandom > in");
	shell_ok("cat in | " RUN "cat | cmp - in");
	shell_ok(RUN "cat < in > ../out && cmp in ../out");
	shell_ok("cat in | " RUN "sh -c 'cat >&2' 2> ../err && cmp in ../err");
}

/* Each side waits for the other's last line, so any buffering would hang. */
TEST(lines_are_streamed)
{
	shell_ok("mkfifo ../back");
	ck_assert_output("2\n", "{ { echo 1; read x < ../back; echo 2; } | " RUN "cat | "
				"{ read x; echo > ../back; cat; }; }");
	ck_assert_output("2\n",
			 "{ echo 1; until test -s ../out; do sleep 0.05; done; echo 2; } | " RUN
			 "cat > ../out; tail -1 ../out");
}

TEST(output_and_errors_stay_apart)
{
	struct shell_result result = shell(RUN "sh -c 'echo a; echo b >&2; echo c'");

	ck_assert_str_eq(result.out, "a\nc\n");
	ck_assert_str_eq(result.err, "b\n");
}

TEST(joined_streams_keep_their_order)
{
	const char *job = "sh -c 'for i in $(seq 500); do echo $i; echo e$i >&2; done'";

	shell_ok("%s > ../expected 2>&1", job);
	shell_ok(RUN "%s > ../file 2>&1 && cmp ../file ../expected", job);
	shell_ok(RUN "%s 2>&1 | cmp - ../expected", job);
}

TEST(output_goes_where_the_offset_is)
{
	shell_ok("{ echo a; " RUN "echo b; echo c; } > ../out; " RUN "echo d >> ../out");
	ck_assert_file("../out", "a\nb\nc\nd\n");
}

TEST(a_reader_that_leaves_gives_sigpipe)
{
	struct shell_result result = shell("{ " RUN "yes; echo $? >&2; } | head -1");

	ck_assert_str_eq(result.out, "y\n");
	ck_assert_str_eq(result.err, "141\n");
}

TEST(unread_input_is_left)
{
	const char *second = "{ read x; " RUN "sh -c 'read x; echo got $x'; " RUN "true; cat; }";

	test_write_file("in", "1\n2\n3\n");
	ck_assert_output("got 2\n3\n", "cat in | %s", second);
	ck_assert_output("got 2\n3\n", "%s < in", second);
	ck_assert_output("got 2\n3\n", "%s <> in", second);
	ck_assert_output("1\n2\n3\n", "{ " RUN "head -1; cat; } < in");
}

TEST(an_input_file_cannot_be_changed)
{
	test_write_file("../in", "text\n");
	ck_assert_output("text\n", RUN "sh -c 'echo a >&0; echo b > /dev/stdin; cat' <> ../in");
	ck_assert_file("../in", "text\n");
}

TEST(streams_open_by_name)
{
	ck_assert_output("a\nb\nfifo\n", "echo a | " RUN "sh -c 'cat /dev/stdin > /dev/stdout; "
					 "echo b > /dev/stderr; stat -L -c %%F /dev/stdout' 2>&1");
}

TEST(a_pipe_can_be_polled_and_measured)
{
	test_write_file("ask.py", "import fcntl, os, select, termios\n"
				  "select.select([0], [], [])\n"
				  "print(fcntl.ioctl(0, termios.FIONREAD, b'....')[0])\n"
				  "print(os.get_blocking(0), os.read(0, 9), os.read(0, 9))\n");
	ck_assert_output("3\nTrue b'abc' b''\n",
			 "{ sleep 0.3; printf abc; } | " RUN "python3 ask.py");
}

TEST(a_fifo_whose_writer_has_left_ends)
{
	ck_assert_output("a\n1\n", "mkfifo ../fifo; echo a > ../fifo & exec < ../fifo; wait; " RUN
				   "bash -c 'read -t 20 x; echo $x; read -t 20 x; echo $?'");
}

TEST(the_users_pipe_stays_blocking)
{
	ck_assert_output("True\n", "{ " RUN "python3 -c 'import os; os.set_blocking(1, False)'; "
				   "python3 -c 'import os; print(os.get_blocking(1))'; } | cat");
}

TEST(sockets_are_relayed)
{
	test_write_file("drive.py",
			"import os, socket, subprocess, threading\n"
			"ours, theirs = socket.socketpair()\n"
			"job = 'turret run --rm -- cat'.split()\n"
			"child = subprocess.Popen(job, stdin=theirs, stdout=theirs)\n"
			"theirs.close()\n"
			"data = os.urandom(2000000)\n"
			"def send(): ours.sendall(data); ours.shutdown(socket.SHUT_WR)\n"
			"threading.Thread(target=send).start()\n"
			"print(ours.makefile('rb').read() == data, child.wait())\n");
	ck_assert_output("True 0\n", "python3 drive.py");
}

TEST(a_failed_write_is_reported)
{
	ck_assert_str_eq(shell_fails(125, RUN "echo a > /dev/full"),
			 "turret: cannot write to standard output: No space left on device\n");
}

TEST(closed_streams_stay_closed)
{
	const char *job = "sh -c 'for i in 0 1 2; do test -e /dev/fd/$i && n=$n$i; done; exit 1$n'";

	shell_fails(112, RUN "%s <&-", job);
	shell_fails(102, RUN "%s >&-", job);
	shell_fails(1, RUN "%s <&- >&- 2>&-", job);
}
