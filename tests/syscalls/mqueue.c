/* POSIX message queues. */
#include <mqueue.h>
#include <poll.h>

#include "tests/syscalls/files.h"
#include "tests/syscalls/waiting.h"

static const char *own_name(void)
{
	return test_format("/turret-test-%d-%lu", getpid(), stat_of(".").st_ino);
}

static mqd_t unnamed_queue(long capacity)
{
	struct mq_attr attr = { .mq_maxmsg = capacity, .mq_msgsize = 8 };
	mqd_t queue = ck_assert_ok(mq_open(own_name(), O_RDWR | O_CREAT | O_EXCL, 0600, &attr));

	ck_assert_ok(mq_unlink(own_name()));
	return queue;
}

static char *receive(mqd_t queue)
{
	char *text = test_alloc(9);

	ck_assert_ok(mq_receive(queue, text, 8, NULL));
	return text;
}

TEST(names_and_access_modes)
{
	ck_assert_errno(mq_open(own_name(), O_RDONLY), ENOENT);
	ck_assert_errno(mq_open("/a/b", O_RDWR | O_CREAT, 0600, NULL), EACCES);
	ck_assert_errno(mq_open(own_name(), O_RDWR | O_CREAT, 0600, &(struct mq_attr){ 0 }),
			EINVAL);

	mqd_t writer = ck_assert_ok(mq_open(own_name(), O_WRONLY | O_CREAT, 0666, NULL));
	mqd_t reader = ck_assert_ok(mq_open(own_name(), O_RDONLY));

	ck_assert_errno(mq_open(own_name(), O_RDWR | O_CREAT | O_EXCL, 0600, NULL), EEXIST);
	ck_assert_ok(mq_unlink(own_name()));
	ck_assert_errno(mq_unlink(own_name()), ENOENT);
	ck_assert_int_eq(stat_of_fd(writer).st_mode, S_IFREG | 0644);
	ck_assert_int_eq(fcntl(writer, F_GETFD), FD_CLOEXEC);
	ck_assert_errno(mq_send(reader, "x", 1, 0), EBADF);
	ck_assert_ok(mq_send(writer, "xyz", 3, 0));
	ck_assert_contains(test_read_fd(reader, NULL), "QSIZE:3 ");
}

TEST(highest_priority_comes_first)
{
	mqd_t queue = unnamed_queue(3);
	struct mq_attr attr;
	struct pollfd ready = { queue, POLLIN | POLLOUT, 0 };
	char buffer[8];

	ck_assert_ok(mq_send(queue, "low", 3, 1));
	ck_assert_ok(mq_send(queue, "high", 4, 9));
	ck_assert_ok(mq_send(queue, "later", 5, 9));
	ck_assert_errno(mq_send(queue, "too long!", 9, 0), EMSGSIZE);
	ck_assert_errno(mq_timedsend(queue, "x", 1, 0, &(struct timespec){ 1, 0 }), ETIMEDOUT);
	ck_assert(poll(&ready, 1, 0) == 1 && ready.revents == POLLIN);
	ck_assert_ok(mq_setattr(queue, &(struct mq_attr){ .mq_flags = O_NONBLOCK }, &attr));
	ck_assert(attr.mq_curmsgs == 3 && !attr.mq_flags);
	ck_assert_errno(mq_receive(queue, buffer, 7, NULL), EMSGSIZE);
	ck_assert_str_eq(receive(queue), "high");
	ck_assert_str_eq(receive(queue), "later");
	ck_assert_str_eq(receive(queue), "low");
	ck_assert_errno(mq_receive(queue, buffer, 8, NULL), EAGAIN);
}

TEST(signal_comes_once_and_only_if_nobody_waits)
{
	mqd_t queue = unnamed_queue(2);
	struct sigevent event = { .sigev_value.sival_int = 7, .sigev_signo = SIGUSR1 };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	ck_assert_ok(mq_notify(queue, &event));

	pid_t receiver = in_child(_exit(mq_receive(queue, (char[8]){ 0 }, 8, NULL)));

	wait_until(is_asleep(receiver));
	ck_assert_ok(mq_send(queue, "abc", 3, 0));
	ck_assert_exits(receiver, 3);
	ck_assert_errno(mq_notify(queue, &event), EBUSY);
	ck_assert_ok(mq_send(queue, "x", 1, 0));
	ck_assert_int_eq(sigwaitinfo(&set, &info), SIGUSR1);
	ck_assert(info.si_code == SI_MESGQ && info.si_int == 7 && info.si_pid == getpid());
	ck_assert_ok(mq_notify(queue, &event));
}

static void set_flag(union sigval flag)
{
	*(volatile bool *)flag.sival_ptr = true;
}

TEST(thread_is_started_for_a_message)
{
	static volatile bool started;
	mqd_t queue = unnamed_queue(1);
	struct sigevent event = { .sigev_value.sival_ptr = (void *)&started,
				  .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = set_flag };

	ck_assert_ok(mq_notify(queue, &event));
	ck_assert_ok(mq_send(queue, "x", 1, 0));
	wait_until(started);
}
