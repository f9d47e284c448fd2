/* Native asynchronous I/O. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/syscalls/waiting.h"

static aio_context_t context_new(void)
{
	aio_context_t context = 0;

	ck_assert_ok(syscall(SYS_io_setup, 4, &context));
	return context;
}

static long submit(aio_context_t context, struct iocb request)
{
	struct iocb *kept = memcpy(test_alloc(sizeof(request)), &request, sizeof(request));

	return syscall(SYS_io_submit, context, 1L, &kept);
}

static struct io_event next_event(aio_context_t context)
{
	struct io_event event;

	ck_assert_int_eq(syscall(SYS_io_getevents, context, 1L, 1L, &event, NULL), 1);
	return event;
}

TEST(requests_complete_with_their_data_and_result)
{
	aio_context_t context = context_new();
	int fd = ck_assert_ok(open("file", O_RDWR | O_CREAT, 0600)), counter = eventfd(0, 0);
	char text[8] = "";
	struct iovec vector[] = { { text, 2 }, { text + 2, 5 } };
	eventfd_t count;

	ck_assert_int_eq(submit(context, (struct iocb){ .aio_data = 42,
							.aio_lio_opcode = IOCB_CMD_PWRITE,
							.aio_fildes = fd,
							.aio_buf = (uintptr_t) "hello",
							.aio_nbytes = 5,
							.aio_offset = 3,
							.aio_flags = IOCB_FLAG_RESFD,
							.aio_resfd = counter }),
			 1);
	ck_assert(!eventfd_read(counter, &count) && count == 1);

	struct io_event event = next_event(context);

	ck_assert(event.data == 42 && event.res == 5);
	ck_assert_ok(submit(context, (struct iocb){ .aio_lio_opcode = IOCB_CMD_PREADV,
						    .aio_fildes = fd,
						    .aio_buf = (uintptr_t)vector,
						    .aio_nbytes = 2,
						    .aio_offset = 4 }));
	ck_assert_int_eq(next_event(context).res, 4);
	ck_assert_str_eq(text, "ello");
	ck_assert_ok(submit(context,
			    (struct iocb){ .aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = fd }));
	ck_assert_int_eq(next_event(context).res, 0);
	ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 0);
}

TEST(contexts_are_checked_and_waits_end)
{
	aio_context_t context = context_new();
	struct io_event event;

	ck_assert_errno(syscall(SYS_io_setup, 4, &context), EINVAL);
	ck_assert_errno(submit(context, (struct iocb){ .aio_fildes = 999 }), EBADF);
	ck_assert_errno(syscall(SYS_io_cancel, context, &(struct iocb){ 0 }, &event), EINVAL);
	ck_assert_exits(in_child(ck_assert_errno(syscall(SYS_io_destroy, context), EINVAL)), 0);
	ck_assert_int_eq(syscall(SYS_io_pgetevents, context, 1L, 1L, &event,
				 &(struct timespec){ 0, 1000000 }, NULL),
			 0);
	keep_interrupting();
	ck_assert_errno(syscall(SYS_io_getevents, context, 1L, 1L, &event, NULL), EINTR);
	ck_assert_ok(syscall(SYS_io_destroy, context));
	ck_assert_errno(syscall(SYS_io_destroy, context), EINVAL);
}
