/* The line discipline: editing, echo, output processing, VMIN and VTIME, flow control. */
#include <time.h>

#include "tests/syscalls/pty.h"

#define RUBOUT "\b \b"

struct typing {
	tcflag_t input, local; /* flags to flip */
	const char *typed, *echo, *line;
};

static void check_typing(const struct typing *cases)
{
	for (const struct typing *c = cases; c->typed; c++) {
		struct pty pty = pty_open();

		pty_change(pty.slave, m.c_iflag ^= c->input, m.c_lflag ^= c->local);
		pty_send(pty.master, c->typed);
		pty_expect(pty.master, c->echo);
		pty_expect_line(pty.slave, c->line);
	}
}

TEST(editing)
{
	check_typing((const struct typing[]){
		{ 0, 0, "ab\177c\r", "ab" RUBOUT "c\r\n", "ac\n" },
		{ 0, 0, "\177\025\027a\n", "a\r\n", "a\n" },
		{ 0, 0, "ab\025c\n", "ab" RUBOUT RUBOUT "c\r\n", "c\n" },
		{ 0, 0, "a-b_ \027\n", "a-b_ " RUBOUT RUBOUT RUBOUT "\r\n", "a-\n" },
		{ 0, 0, "\001\177\n", "^A" RUBOUT RUBOUT "\r\n", "\n" },
		{ 0, 0, "abc\t\177\n", "abc\t\b\b\b\b\b\r\n", "abc\n" },
		{ 0, 0, "\t\001\t\177\n", "\t^A\t\b\b\b\b\b\b\r\n", "\t\001\n" },
		{ 0, 0, "\026\003\026\r\n", "^\b^C^\b^M\r\n", "\003\r\n" },
		{ 0, 0, "ab\022\n", "ab^R\r\nab\r\n", "ab\n" },
		{ 0, 0, "a\n\177b", "a\r\nb", "a\n" },
		{ 0, 0, "é\177\n", "é" RUBOUT "\r\n", "\303\n" },
		{ IUTF8, 0, "a€\177\n", "a€" RUBOUT "\r\n", "a\n" },
		{ IUTF8, 0, "\251\177\n", "\251\r\n", "\251\n" },
		{ 0, IEXTEN, "a\027\026\n", "a^W^V\r\n", "a\027\026\n" },
		{ 0 },
	});
}

TEST(echo_forms)
{
	check_typing((const struct typing[]){
		{ 0, ECHO, "ab\177\n", "", "a\n" },
		{ 0, ECHO | ECHONL, "ab\n", "\r\n", "ab\n" },
		{ 0, ECHOE, "ab\177\n", "ab^?\r\n", "a\n" },
		{ 0, ECHOKE, "ab\025c\n", "ab^U\r\nc\r\n", "c\n" },
		{ 0, ECHOK, "ab\025c\n", "ab^Uc\r\n", "c\n" },
		{ 0, ECHOCTL, "\001\177\n", "\001\r\n", "\n" },
		{ 0, ECHOPRT, "abc\177\177d\n", "abc\\cb/d\r\n", "ad\n" },
		{ 0, ICANON, "a\177\n\r", "a^?^J\r\n", "a\177\n\n" },
		{ 0 },
	});
}

TEST(input_translation)
{
	check_typing((const struct typing[]){
		{ ICRNL, 0, "a\r\n", "a^M\r\n", "a\r\n" },
		{ IGNCR, 0, "a\r\n", "a\r\n", "a\n" },
		{ INLCR, 0, "a\n\r", "a^M\r\n", "a\r\n" },
		{ ISTRIP, 0, "\341\n", "a\r\n", "a\n" },
		{ IUCLC, 0, "Ab\n", "ab\r\n", "ab\n" },
		{ IXON, 0, "\023\n", "^S\r\n", "\023\n" },
		{ 0, ISIG, "a\003\n", "a^C\r\n", "a\003\n" },
		{ 0, 0, "a\003b\n", "^Cb\r\n", "b\n" },
		{ 0, 0, "a\003\t\177\n", "^C\t\b\b\b\b\b\b\r\n", "\n" },
		{ 0, NOFLSH, "a\003b\n", "a^Cb\r\n", "ab\n" },
		{ 0 },
	});
}

TEST(erasing_a_tab_counts_the_prompt)
{
	struct pty pty = pty_open();

	pty_send(pty.slave, "$ ");
	pty_send(pty.master, "a\t\177");
	pty_expect(pty.master, "$ a\t\b\b\b\b\b");
}

TEST(output_processing)
{
	static const struct {
		tcflag_t flags;
		const char *written, *seen;
	} cases[] = {
		{ OPOST | ONLCR, "a\nb\r\n", "a\r\nb\r\r\n" },
		{ ONLCR | OLCUC, "a\n", "a\n" },
		{ OPOST | OCRNL, "a\r", "a\n" },
		{ OPOST | ONOCR, "\ra\r\r", "a\r" },
		{ OPOST | ONOCR | ONLRET, "a\n\rb", "a\nb" },
		{ OPOST | OLCUC, "aB1", "AB1" },
		{ OPOST | XTABS, "abc\b\tx\r\ty", "abc\b      x\r        y" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct pty pty = pty_open();

		pty_change(pty.slave, m.c_oflag = cases[i].flags);
		pty_send(pty.slave, cases[i].written);
		pty_expect(pty.master, cases[i].seen);
	}
}

TEST(lines_and_ends_of_file)
{
	struct pty pty = pty_open();

	pty_change(pty.slave, m.c_cc[VEOL] = ';');
	pty_send(pty.master, "one\ntwo\004\004a;four\004rest");
	pty_expect(pty.master, "one\r\ntwoa;fourrest");
	ck_assert_int_eq(pty_int(pty.slave, FIONREAD), 13);
	ck_assert_str_eq(pty_read(pty.slave, 2), "on");
	pty_expect_line(pty.slave, "e\n");
	pty_expect_line(pty.slave, "two");
	pty_expect_line(pty.slave, "");
	pty_expect_line(pty.slave, "a;");
	ck_assert_str_eq(pty_read(pty.slave, 4), "four");
	ck_assert_int_eq(pty_events(pty.slave, POLLIN, 0), 0);
}

TEST(switching_modes_keeps_input)
{
	struct pty pty = pty_open();

	pty_send(pty.master, "a\nbc");
	pty_expect(pty.master, "a\r\nbc");
	pty_change(pty.slave, m.c_lflag &= ~ICANON);
	ck_assert_str_eq(pty_read(pty.slave, 3), "a\nb");
	pty_change(pty.slave, m.c_lflag |= ICANON);
	pty_expect_line(pty.slave, "c");
}

TEST(an_overlong_line_is_cut)
{
	struct pty pty = pty_open();
	char *line = memset(test_alloc(5002), 'x', 5000);

	line[5000] = '\n';
	pty_change(pty.slave, m.c_lflag &= ~ECHO);
	pty_send(pty.master, line);
	pty_expect_line(pty.slave, line + 5001 - 4096);
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

TEST(minimum_and_time)
{
	struct pty pty = pty_open();
	char bytes[8];

	pty_change(pty.slave, m.c_lflag &= ~ICANON, m.c_cc[VMIN] = 0);
	ck_assert_int_eq(read(pty.slave, bytes, 8), 0);

	long start = milliseconds();

	pty_change(pty.slave, m.c_cc[VTIME] = 1);
	ck_assert_int_eq(read(pty.slave, bytes, 8), 0);
	pty_change(pty.slave, m.c_cc[VMIN] = 3);
	pty_send(pty.master, "a");
	ck_assert_int_eq(read(pty.slave, bytes, 8), 1);
	ck_assert_int_ge(milliseconds() - start, 180);

	pty_change(pty.slave, m.c_cc[VTIME] = 0);
	pty_send(pty.master, "bc");
	pty_expect(pty.master, "abc");
	ck_assert_int_eq(pty_events(pty.slave, POLLIN, 0), 0);
	ck_assert_int_eq(read(pty.slave, bytes, 1), 1);

	pid_t child = ck_assert_ok(fork());

	if (!child) {
		usleep(20000);
		_exit(write(pty.master, "de", 2) != 2);
	}
	ck_assert_int_eq(read(pty.slave, bytes, 8), 3);
	ck_assert_mem_eq(bytes, "cde", 3);
	ck_assert_exits(child, 0);
	ck_assert_ok(fcntl(pty.slave, F_SETFL, O_NONBLOCK));
	ck_assert_errno(read(pty.slave, bytes, 8), EAGAIN);
}

TEST(flow_control)
{
	struct pty pty = pty_open();

	ck_assert_ok(fcntl(pty.slave, F_SETFL, O_NONBLOCK));
	pty_send(pty.master, "\023a\n");
	pty_expect_line(pty.slave, "a\n");
	ck_assert_errno(write(pty.slave, "x", 1), EAGAIN);
	ck_assert_int_eq(pty_events(pty.slave, POLLOUT, 0), 0);
	pty_expect(pty.master, "");
	pty_send(pty.master, "\021");
	pty_expect(pty.master, "a\r\n");

	pty_change(pty.slave, m.c_iflag |= IXANY);
	pty_send(pty.master, "\023b\n");
	pty_expect(pty.master, "b\r\n");
	pty_expect_line(pty.slave, "b\n");

	ck_assert_ok(tcflow(pty.slave, TCOOFF));
	pty_change(pty.slave, m.c_lflag &= ~ECHO);
	pty_send(pty.master, "\021\n");
	pty_expect_line(pty.slave, "\n");
	ck_assert_errno(write(pty.slave, "x", 1), EAGAIN);
	ck_assert_ok(tcflow(pty.slave, TCOON));
	pty_send(pty.slave, "x");
	ck_assert_ok(tcflow(pty.slave, TCIOFF));
	pty_expect(pty.master, "x\023");
	ck_assert_errno(tcflow(pty.slave, 4), EINVAL);
}

TEST(flushing)
{
	struct pty pty = pty_open();

	pty_send(pty.master, "a\nb");
	pty_expect(pty.master, "a\r\nb");
	ck_assert_ok(tcflush(pty.slave, TCIFLUSH));
	pty_send(pty.master, "c\n");
	pty_expect_line(pty.slave, "c\n");
	pty_expect(pty.master, "c\r\n");

	pty_send(pty.slave, "lost");
	ck_assert_int_eq(pty_events(pty.master, POLLIN, PTY_WAIT_MS), POLLIN);
	ck_assert_ok(tcflush(pty.master, TCIFLUSH));
	pty_send(pty.slave, "kept");
	pty_expect(pty.master, "kept");
	ck_assert_errno(tcflush(pty.slave, 3), EINVAL);
}

static void check_bulk(int from, int to)
{
	enum { TOTAL = 300000 };
	unsigned char *sent = test_alloc(TOTAL), *got = test_alloc(TOTAL);

	for (size_t i = 0; i < TOTAL; i++)
		sent[i] = i * 7 + i / 251;

	pid_t child = ck_assert_ok(fork());

	if (!child)
		_exit(write(from, sent, TOTAL) != TOTAL);
	for (size_t done = 0; done < TOTAL;)
		done += ck_assert_ok(read(to, got + done, TOTAL - done));
	ck_assert(!memcmp(sent, got, TOTAL));
	ck_assert_exits(child, 0);
}

TEST(raw_mode_is_exact_both_ways)
{
	struct pty pty = pty_open();

	pty_change(pty.slave, cfmakeraw(&m));
	check_bulk(pty.master, pty.slave);
	check_bulk(pty.slave, pty.master);
}

/* Whatever the modes and the keys, the terminal works again once it is reset. */
TEST(random_typing_does_no_harm)
{
	static const char keys[] = "ab \t\303\251\177\026\022\027\025\n\r\004\003\023\021";
	struct pty pty = pty_open();
	struct termios sane;
	unsigned seed = 1;
	char bytes[3000];

	ck_assert_ok(tcgetattr(pty.slave, &sane));
	ck_assert_ok(fcntl(pty.master, F_SETFL, O_NONBLOCK));
	ck_assert_ok(fcntl(pty.slave, F_SETFL, O_NONBLOCK));
	for (int round = 0; round < 500; round++) {
		size_t variety = 1 + rand_r(&seed) % (sizeof(keys) - 1);
		size_t wanted = rand_r(&seed) % sizeof(bytes);
		int reader = round % 3 ? pty.slave : pty.master;

		if (round % 4 == 0)
			pty_change(pty.slave, m.c_iflag = rand_r(&seed) & 0x7fff,
				   m.c_oflag = rand_r(&seed) & 0x183f,
				   m.c_lflag = rand_r(&seed) & 0x18ffb);
		if (round % 16 == 0)
			ck_assert_ok(tcflush(pty.slave, TCIFLUSH));
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = keys[rand_r(&seed) % variety];
		ck_assert(write(pty.master, bytes, sizeof(bytes)) > 0 || errno == EAGAIN);
		ck_assert(read(reader, bytes, wanted) >= 0 || errno == EAGAIN);
	}
	ck_assert_ok(tcflush(pty.slave, TCIFLUSH));
	ck_assert_ok(tcsetattr(pty.slave, TCSAFLUSH, &sane));
	pty_send(pty.master, "fine\n");
	pty_expect_line(pty.slave, "fine\n");
}
