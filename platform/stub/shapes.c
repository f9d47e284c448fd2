/* platform/stub/shapes.c - which guest memory each common call uses, so that it can travel in the
 * slot. This is only ever a hint: the sentry reaches whatever has no window by process_vm_readv and
 * process_vm_writev, and that is also how it comes to see a bad pointer. */
#include <asm/ioctls.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "platform/stub/stub.h"

#define PATH_BYTES	 4096
#define LEAST_READ_REACH (8 * KIB)

enum shape_kind { NONE, STRING, FIXED, COUNTED, VECTOR, FRAME, SIZED, MESSAGE };
enum direction { IN = 1, OUT = 2, BOTH = IN | OUT };

struct shape {
	uint8_t kind, direction;
	uint8_t arg, count_arg;
	uint16_t size; /* of the whole, or of one counted element */
};

/* clang-format off */
#define PATH(arg)			{ STRING, IN, arg, 0, 0 }
#define DATA(way, arg, size)		{ FIXED, way, arg, 0, size }
#define ARRAY(way, arg, count, size)	{ COUNTED, way, arg, count, size }
#define IOVEC(way)			{ VECTOR, way, 1, 2, 0 }
#define RESULT(arg)			{ SIZED, OUT, arg, (arg) + 1, 0 }
#define MSGHDR(way)			{ MESSAGE, way, 1, 0, 0 }

enum { STAT = 144, STATX = 256, STATFS = 120, TIME = 16, SIGSET = 8, SIGINFO = 128, RUSAGE = 144 };

static const struct shape shapes[][4] = {
	[__NR_read]		= { ARRAY(OUT, 1, 2, 1) },
	[__NR_pread64]		= { ARRAY(OUT, 1, 2, 1) },
	[__NR_write]		= { ARRAY(IN, 1, 2, 1) },
	[__NR_pwrite64]		= { ARRAY(IN, 1, 2, 1) },
	[__NR_readv]		= { IOVEC(OUT) },
	[__NR_preadv]		= { IOVEC(OUT) },
	[__NR_writev]		= { IOVEC(IN) },
	[__NR_pwritev]		= { IOVEC(IN) },
	[__NR_getdents64]	= { ARRAY(OUT, 1, 2, 1) },
	[__NR_sendto]		= { ARRAY(IN, 4, 5, 1), ARRAY(IN, 1, 2, 1) },
	[__NR_recvfrom]		= { RESULT(4), ARRAY(OUT, 1, 2, 1) },
	[__NR_sendmsg]		= { MSGHDR(IN) },
	[__NR_recvmsg]		= { MSGHDR(OUT) },
	[__NR_bind]		= { ARRAY(IN, 1, 2, 1) },
	[__NR_connect]		= { ARRAY(IN, 1, 2, 1) },
	[__NR_accept]		= { RESULT(1) },
	[__NR_accept4]		= { RESULT(1) },
	[__NR_getsockname]	= { RESULT(1) },
	[__NR_getpeername]	= { RESULT(1) },
	[__NR_getsockopt]	= { RESULT(3) },
	[__NR_setsockopt]	= { ARRAY(IN, 3, 4, 1) },
	[__NR_sendfile]		= { DATA(BOTH, 2, 8) },
	[__NR_pipe]		= { DATA(OUT, 0, 8) },
	[__NR_pipe2]		= { DATA(OUT, 0, 8) },
	[__NR_socketpair]	= { DATA(OUT, 3, 8) },

	[__NR_open]		= { PATH(0) },
	[__NR_creat]		= { PATH(0) },
	[__NR_openat]		= { PATH(1) },
	[__NR_stat]		= { PATH(0), DATA(OUT, 1, STAT) },
	[__NR_lstat]		= { PATH(0), DATA(OUT, 1, STAT) },
	[__NR_fstat]		= { DATA(OUT, 1, STAT) },
	[__NR_newfstatat]	= { PATH(1), DATA(OUT, 2, STAT) },
	[__NR_statx]		= { PATH(1), DATA(OUT, 4, STATX) },
	[__NR_statfs]		= { PATH(0), DATA(OUT, 1, STATFS) },
	[__NR_fstatfs]		= { DATA(OUT, 1, STATFS) },
	[__NR_access]		= { PATH(0) },
	[__NR_faccessat]	= { PATH(1) },
	[__NR_faccessat2]	= { PATH(1) },
	[__NR_readlink]		= { PATH(0), ARRAY(OUT, 1, 2, 1) },
	[__NR_readlinkat]	= { PATH(1), ARRAY(OUT, 2, 3, 1) },
	[__NR_getcwd]		= { ARRAY(OUT, 0, 1, 1) },
	[__NR_chdir]		= { PATH(0) },
	[__NR_mkdir]		= { PATH(0) },
	[__NR_mkdirat]		= { PATH(1) },
	[__NR_rmdir]		= { PATH(0) },
	[__NR_unlink]		= { PATH(0) },
	[__NR_unlinkat]		= { PATH(1) },
	[__NR_rename]		= { PATH(0), PATH(1) },
	[__NR_renameat]		= { PATH(1), PATH(3) },
	[__NR_renameat2]	= { PATH(1), PATH(3) },
	[__NR_link]		= { PATH(0), PATH(1) },
	[__NR_linkat]		= { PATH(1), PATH(3) },
	[__NR_symlink]		= { PATH(0), PATH(1) },
	[__NR_symlinkat]	= { PATH(0), PATH(2) },
	[__NR_chmod]		= { PATH(0) },
	[__NR_fchmodat]		= { PATH(1) },
	[__NR_fchownat]		= { PATH(1) },
	[__NR_utimensat]	= { PATH(1), DATA(IN, 2, 2 * TIME) },
	[__NR_getxattr]		= { PATH(0), PATH(1) },
	[__NR_lgetxattr]	= { PATH(0), PATH(1) },

	[__NR_poll]		= { ARRAY(BOTH, 0, 1, 8) },
	[__NR_ppoll]		= { ARRAY(BOTH, 0, 1, 8), DATA(BOTH, 2, TIME), DATA(IN, 3, SIGSET) },
	[__NR_epoll_ctl]	= { DATA(IN, 3, 12) },
	[__NR_epoll_wait]	= { ARRAY(OUT, 1, 2, 12) },
	[__NR_epoll_pwait]	= { ARRAY(OUT, 1, 2, 12), DATA(IN, 4, SIGSET) },
	[__NR_nanosleep]	= { DATA(IN, 0, TIME) },
	[__NR_clock_nanosleep]	= { DATA(IN, 2, TIME) },
	[__NR_clock_gettime]	= { DATA(OUT, 1, TIME) },

	[__NR_rt_sigaction]	= { DATA(IN, 1, 32), DATA(OUT, 2, 32) },
	[__NR_rt_sigprocmask]	= { DATA(IN, 1, SIGSET), DATA(OUT, 2, SIGSET) },
	[__NR_rt_sigsuspend]	= { DATA(IN, 0, SIGSET) },
	[__NR_rt_sigreturn]	= { { FRAME, IN, 0, 0, 304 } },
	[__NR_sigaltstack]	= { DATA(IN, 0, 24), DATA(OUT, 1, 24) },

	[__NR_clone3]		= { ARRAY(IN, 0, 1, 1) },
	[__NR_execve]		= { PATH(0) },
	[__NR_wait4]		= { DATA(OUT, 1, 4), DATA(OUT, 3, RUSAGE) },
	[__NR_waitid]		= { DATA(OUT, 2, SIGINFO), DATA(OUT, 4, RUSAGE) },
	[__NR_prlimit64]	= { DATA(IN, 2, 16), DATA(OUT, 3, 16) },
	[__NR_getrusage]	= { DATA(OUT, 1, RUSAGE) },
	[__NR_getrandom]	= { ARRAY(OUT, 0, 1, 1) },
	[__NR_uname]		= { DATA(OUT, 0, 390) },
	[__NR_sysinfo]		= { DATA(OUT, 0, 112) },
};
/* clang-format on */

struct packing {
	struct thread *thread;
	uint32_t used; /* of the slot's data */
};

/* Trying a page faults it in, so a buffer to read into is tried only as far as reads have gone. */
void note_bytes_read(struct thread *thread, size_t length)
{
	if (2 * length > thread->read_reach)
		thread->read_reach = 2 * length;
}

static bool is_writable(uint64_t address, size_t length)
{
	for (uint64_t at = address; at < address + length; at = page_down(at) + PAGE_BYTES) {
		if (guarded_touch((void *)at))
			return false;
	}
	return true;
}

/* Returns the window's bytes in the slot, or NULL. A `length` of 0 stands for a string. */
static const char *add_window(struct packing *packing, uint64_t address, size_t length, int way)
{
	struct slot *slot = packing->thread->slot;
	struct request *request = &packing->thread->request;
	char *bytes = slot->data + packing->used;
	size_t room = SLOT_WINDOW_BYTES - packing->used;

	if (!address || !room || request->window_count == SLOT_WINDOWS)
		return NULL;
	if (!length) {
		long copied =
			guarded_copy_string(bytes, (char *)address, min(room, PATH_BYTES + 0UL));

		if (copied < 0)
			return NULL;
		length = copied;
	} else {
		length = min(length, room);
		if (way == OUT)
			length = min(length,
				     max(packing->thread->read_reach + 0UL, LEAST_READ_REACH));
		if ((way & IN) && guarded_copy(bytes, (void *)address, length))
			return NULL;
		if ((way & OUT) && (address + length < address || !is_writable(address, length)))
			return NULL;
	}
	slot->windows[request->window_count++] =
		(struct window){ address, length, packing->used, !!(way & IN), !!(way & OUT) };
	packing->used += (length + 15) & ~15UL;
	return bytes;
}

static void add_vector(struct packing *packing, uint64_t address, uint64_t count, int way)
{
	if (!count || count > SLOT_WINDOW_BYTES / 64)
		return;

	const uint64_t *vector = (const uint64_t *)add_window(packing, address, count * 16, IN);

	for (uint64_t i = 0; vector && i < count && i < SLOT_WINDOWS; i++) {
		if (vector[2 * i + 1])
			add_window(packing, vector[2 * i], vector[2 * i + 1], way);
	}
}

/* A buffer whose size lies in memory too, where the call leaves the size that it needed. */
static void add_result(struct packing *packing, uint64_t address, uint64_t size_at)
{
	const uint32_t *size =
		address ? (const uint32_t *)add_window(packing, size_at, sizeof(*size), BOTH)
			: NULL;

	if (size && *size)
		add_window(packing, address, *size, OUT);
}

static void add_message(struct packing *packing, uint64_t address, int way)
{
	const struct msghdr *header =
		(const struct msghdr *)add_window(packing, address, sizeof(*header), way | IN);

	if (!header)
		return;
	if (header->msg_namelen)
		add_window(packing, (uint64_t)header->msg_name, header->msg_namelen, way);
	if (header->msg_controllen)
		add_window(packing, (uint64_t)header->msg_control, header->msg_controllen, way);
	add_vector(packing, (uint64_t)header->msg_iov, header->msg_iovlen, way);
}

static void add_shape(struct packing *packing, const struct shape *shape, const uint64_t *args)
{
	uint64_t address = args[shape->arg], count = (uint32_t)args[shape->count_arg];

	if (shape->kind == STRING)
		add_window(packing, address, 0, IN);
	else if (shape->kind == FIXED)
		add_window(packing, address, shape->size, shape->direction);
	else if (shape->kind == COUNTED && count)
		add_window(packing, address, count * shape->size, shape->direction);
	else if (shape->kind == VECTOR)
		add_vector(packing, address, count, shape->direction);
	else if (shape->kind == SIZED)
		add_result(packing, address, args[shape->count_arg]);
	else if (shape->kind == MESSAGE)
		add_message(packing, address, shape->direction);
	else if (shape->kind == FRAME)
		add_window(packing, packing->thread->regs.rsp, shape->size, IN);
}

/* For these two the command says what the third argument is. */
static struct shape command_shape(uint64_t number, uint32_t command)
{
	if (number == __NR_fcntl && (command == F_SETLK || command == F_SETLKW))
		return (struct shape)DATA(IN, 2, sizeof(struct flock));
	if (number == __NR_fcntl && command == F_GETLK)
		return (struct shape)DATA(BOTH, 2, sizeof(struct flock));
	if (number == __NR_ioctl && command == TCGETS)
		return (struct shape)DATA(OUT, 2, 36);
	if (number == __NR_ioctl && command == FIONBIO)
		return (struct shape)DATA(IN, 2, sizeof(int));
	if (number == __NR_ioctl && command == FIONREAD)
		return (struct shape)DATA(OUT, 2, sizeof(int));
	return (struct shape){ NONE };
}

void open_windows(struct thread *thread)
{
	const uint64_t *words = thread->request.words;
	struct packing packing = { thread, 0 };
	uint64_t number = words[0];

	if (number == __NR_fcntl || number == __NR_ioctl) {
		struct shape shape = command_shape(number, words[2]);

		add_shape(&packing, &shape, words + 1);
	} else if (number < ARRAY_SIZE(shapes)) {
		for (const struct shape *shape = shapes[number]; shape->kind; shape++)
			add_shape(&packing, shape, words + 1);
	}
}
