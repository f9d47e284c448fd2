/* tests/fuzz/syscalls.c - sequences of system calls, by several threads and processes.
 *
 * An input is a byte that sets the scene, and then steps. A step is a byte for who acts and how,
 * and for a call its number and an argument for each letter of its format in syscalls/table.def.
 * So a new call is covered as soon as it is in the table. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "base/loop.h"
#include "syscalls/syscalls.h"
#include "tests/fuzz/descriptors.h"
#include "tests/fuzz/kernel.h"

#define STEPS_MAX 64
#define DEPTH_MAX 3

/* clang-format off */
static const char *const names[] = {
	"f", "h", "d", "l", "p", "n", "m", "s", ".", "..", "", ".env", ".git", "/w", "/l", "/tmp",
	"/etc", "/bin/x", "/dev", "/dev/shm", "/dev/ptmx", "/dev/pts/0", "/dev/tty", "/dev/fd/3",
	"/proc", "/proc/self", "/proc/3", "/proc/net", "/proc/sys/kernel", "/sys", "fd", "fdinfo",
	"task", "3", "4", "cwd", "root", "exe", "stat", "status", "cmdline", "environ", "comm",
	"mountinfo", "limits", "tcp", "unix", "hostname", "user.a",
};

static const int64_t edges[] = {
	-1, -2, AT_FDCWD, 255, 256, 4095, 4096, 65535, 65536, 100000, 999999999, 1000000000,
	INT_MAX, INT_MIN, UINT_MAX, INT64_MAX, INT64_MAX - 4095, INT64_MIN,
	MOCK_MEMORY_START + MOCK_MEMORY_BYTES - 3, STUB_IMAGE, O_RDWR | O_CREAT,
	O_WRONLY | O_TRUNC, O_RDWR | O_TMPFILE, O_PATH | O_NOFOLLOW,
	CLONE_VM | CLONE_VFORK | SIGCHLD, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, TIOCGPTN,
	TIOCGPTPEER, TIOCSIG, F_DUPFD_CLOEXEC, F_SETPIPE_SZ, F_ADD_SEALS,
};
/* clang-format on */

static uint64_t take_path(struct input *input)
{
	scoped_text struct text path = { 0 };
	uint8_t choice;

	do {
		choice = input_byte(input);
		text_printf(&path, "%s%s", path.bytes ? "/" : "",
			    names[(choice & 0x7f) % ARRAY_SIZE(names)]);
	} while (choice & 0x80 && path.length < KIB);
	return guest_string(text_string(&path));
}

static uint64_t take_bytes(struct input *input)
{
	struct input bytes = input_cut(input, input_byte(input));

	return guest_bytes(bytes.at, bytes.left);
}

static uint64_t take_repeated(struct input *input)
{
	size_t length = 1UL << input_byte(input) % 14;
	uint64_t address = guest_room(length + 1);

	((char *)memset(guest_pointer(address), input_byte(input), length))[length] = '\0';
	return address;
}

static uint64_t take_value(struct context *context, struct input *input, int depth);

/* A struct of values, `width` bytes each. Pointers among them make an iovec or a msghdr. */
static uint64_t take_struct(struct context *context, struct input *input, size_t width, int depth)
{
	uint8_t bytes[16 * sizeof(uint64_t)] = { 0 };

	for (size_t i = 0, count = depth < DEPTH_MAX ? input_byte(input) % 12 : 0; i < count; i++) {
		uint64_t value = take_value(context, input, depth + 1);

		memcpy(bytes + i * width, &value, width);
	}
	return guest_bytes(bytes, sizeof(bytes));
}

static uint64_t take_value(struct context *context, struct input *input, int depth)
{
	uint8_t kind = input_byte(input);

	if (kind < 128)
		return kind < 96 ? kind % 32 : 1UL << kind % 32;
	switch (kind % 16) {
	case 0:
		return input_byte(input);
	case 1:
		return input_value(input, uint16_t);
	case 2:
		return input_value(input, uint32_t);
	case 3:
		return input_value(input, uint64_t);
	case 4:
	case 5:
		return input_choice(input, edges);
	case 6:
		return TCGETS + input_byte(input) % 0x60;
	case 7:
		return descriptor_of_kind(context, input_byte(input));
	case 8:
		return take_path(input);
	case 9:
		return take_bytes(input);
	case 10:
		return take_repeated(input);
	case 11:
		return sample_address(input_byte(input));
	case 12:
		return take_struct(context, input, sizeof(uint32_t), depth);
	default:
		return take_struct(context, input, sizeof(uint64_t), depth);
	}
}

/* Mostly what the letter asks for. */
static uint64_t take_argument(struct context *context, struct input *input, char letter)
{
	uint8_t choice = strchr("fsb", letter) ? input_byte(input) : UINT8_MAX;

	if (choice >= 224)
		return take_value(context, input, 0);
	if (letter == 'f')
		return choice < 192 ? descriptor_of_kind(context, choice) : choice % 16 - 1;
	if (letter == 's')
		return take_path(input);
	return choice % 2 ? take_bytes(input) : sample_address(choice / 2);
}

/* A number stands for itself where it can, so that old inputs outlast new calls. */
static int64_t take_number(struct input *input)
{
	size_t number = input_value(input, uint16_t) % 512;

	while (number >= syscall_table.count || !syscall_table.entries[number].handler)
		number = number * 5 / 7;
	return (int64_t)number;
}

/* Without `settle`, the stub is late, and others act first. */
static void make_call(struct context *context, struct input *input, bool settle)
{
	struct event event = { EVENT_CALL, .call.number = take_number(input) };
	const char *format = syscall_table.entries[event.call.number].format;

	for (size_t i = 0; format[i]; i++)
		event.call.args[i] = take_argument(context, input, format[i]);
	if (settle)
		guest_call_with(context, event.call.number, event.call.args);
	else if (mock_runs(context))
		mock_raise(context, &event);
}

/* A stub may say anything. */
static void raise_event(struct context *context, struct input *input)
{
	static const enum event_kind kinds[] = { EVENT_INTERRUPT, EVENT_FAULT, EVENT_REPORT,
						 EVENT_ORDER_FAILED, EVENT_MAP_FAILED };
	struct event event = { input_choice(input, kinds), .call.number = input_byte(input) };

	mock_raise(context, &event);
	mock_settle();
}

static void take_step(struct context *context, struct input *input, uint8_t what)
{
	static const int errors[] = { -ENOMEM, -EAGAIN, -EINTR, -EFAULT, -4095 };

	switch (what) {
	case 31:
		raise_event(context, input);
		break;
	case 30:
		mock_fail_orders(input_choice(input, errors));
		break;
	case 29:
		space_kill(context_space(context));
		break;
	case 28:
	case 27:
		kernel_play_host(input);
		break;
	default:
		make_call(context, input, what < 24);
	}
}

static void set_scene(struct context *context, uint8_t scene)
{
	const uint64_t thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	const uint64_t restorer = 0x04000000, anywhere = MOCK_MEMORY_START;
	const uint64_t action[] = { anywhere, restorer | (scene & 1 ? SA_RESTART : 0), anywhere,
				    0 };

	for (int signal = 1; scene & 2 && signal <= SIGSYS; signal++)
		guest_call(context, rt_sigaction, signal, guest_bytes(action, sizeof(action)), 0,
			   sizeof(uint64_t));
	if (scene & 4)
		guest_call(context, chdir, guest_string("/dev/shm"));
	if (scene & 8)
		guest_call(context, setuid, 1000);
	if (scene & 16)
		guest_call(context, fork, 0);
	fuzz_require(guest_call(context, clone, CLONE_FILES | SIGCHLD) > 0);
	fuzz_require(guest_call(context, clone, thread) > 0);
}

static void run(struct input *input)
{
	descriptors_forget();
	set_scene(kernel_start(), input_byte(input));
	for (int step = 0; step < STEPS_MAX && input->left; step++) {
		uint8_t choice = input_byte(input);

		if (!mock_running(0))
			mock_settle();
		if (!mock_running(0))
			break;
		take_step(mock_running(choice / 32), input, choice % 32);
	}
	kernel_stop();
}

/* Each starts with one call of the table, and goes on at random. */
static void seed(void)
{
	unsigned state = 1;

	for (size_t number = 0; number < syscall_table.count; number++) {
		uint8_t bytes[64];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = rand_r(&state);
		bytes[1] = 0;
		bytes[2] = number;
		bytes[3] = number >> 8;
		if (syscall_table.entries[number].handler)
			fuzz_add_seed(bytes, sizeof(bytes));
	}
}

const struct fuzz_target fuzz_syscalls = { "syscalls", kernel_prepare, seed, run };
