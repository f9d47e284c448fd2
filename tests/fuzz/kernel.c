#include "tests/fuzz/kernel.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/landlock.h"
#include "base/limits.h"
#include "base/trail.h"
#include "fs/audit.h"
#include "netstack/stack.h"
#include "sentry/boot.h"
#include "sentry/command.h"
#include "sentry/run.h"
#include "store/store.h"
#include "syscalls/syscalls.h"

/* Bounds what one fallocate takes of the host. */
#define FILE_MAX_BYTES MIB
/* The rest of guest memory is for stacks. */
#define ARGUMENT_BYTES (MOCK_MEMORY_BYTES * 3 / 4)
#define HOST_PORT      8080

static struct view_entry view[] = {
	{ .kind = VIEW_GRAFT, .flags = VIEW_READ_ONLY, .path = "/bin" },
	{ .kind = VIEW_FOLDER, .path = "/dev", .fd = -1, .mode = 0755 },
	{ .kind = VIEW_FILE, .path = "/etc/f", .fd = -1, .mode = 0644, .text = "made up\n" },
	{ .kind = VIEW_LINK, .path = "/l", .fd = -1, .text = "w/d" },
	{ .kind = VIEW_FOLDER, .path = "/proc", .fd = -1, .mode = 0555 },
	{ .kind = VIEW_FOLDER, .path = "/sys", .fd = -1, .mode = 0555 },
	{ .kind = VIEW_FOLDER, .path = "/tmp", .fd = -1, .mode = 01777 },
	{ .kind = VIEW_GRAFT, .flags = VIEW_WORKSPACE | VIEW_OWNED | VIEW_SCREENED, .path = "/w" },
};

static struct boot boot = {
	.channel_fd = -1,
	.reply_fd = -1,
	.live_fd = -1,
	.throwaway = true,
	.umask = 022,
	.cwd = "/w",
	.argv = (char *[]){ "/bin/x", NULL },
	.envp = (char *[]){ "A=b", NULL },
	.host_ports = { HOST_PORT },
	.host_port_count = 1,
	.stdio = { { STDIO_NULL, -1 }, { STDIO_NULL, -1 }, { STDIO_NULL, -1 } },
	.terminal = { .input_fd = -1, .output_fd = -1 },
	.view = view,
	.view_count = ARRAY_SIZE(view),
	.screen_rules = (char *[]){ NULL },
};

/* Mounts and a network last as long as their process. They are kept in reach, so that the leak
 * check tells of all else. */
static struct world {
	struct fs_context *fs;
	struct net_stack *net;
	struct world *earlier;
} * world;

static struct link host = { .fd = -1 };
static bool link_wanted;
static size_t memory_used;

void host_send(struct message message, int fd)
{
}

struct message host_ask(struct message request)
{
	return (struct message){ 0 };
}

int host_open(struct message request)
{
	return -EIO;
}

int host_open_proc(pid_t host_pid, pid_t host_tid, enum host_proc_file file)
{
	return -ESRCH;
}

/* The other processes go on, for more of the input to count. */
void command_exited(pid_t pid, int status)
{
}

static void want_link(void)
{
	link_wanted = true;
}

void kernel_prepare(void)
{
	static struct trail_ring ring = { .wake_at = UINT64_MAX };
	scoped_free char *workspace = scratch_workspace();
	scoped_text struct text program = { 0 };
	struct rlimit files;

	view[0].fd = scratch_folder("bin");
	view[ARRAY_SIZE(view) - 1].fd = scratch_folder(workspace);
	add_sample_program(&program, ET_DYN, NULL);
	scratch_write(view[0].fd, "x", program.bytes, program.length);
	boot.store_fd = scratch_folder("store");
	boot.host_uid = getuid();
	boot.host_gid = getgid();
	trail = &ring;

	command_inherit_limits();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	fuzz_require(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ FILE_MAX_BYTES, FILE_MAX_BYTES }));
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	privileges_drop();
	/* An input can reach two. A limit on memory would count the mounts of earlier inputs. */
	limits_init((uint64_t[LIMIT_COUNT]){ UNLIMITED, UNLIMITED, 24, 4 * MIB, UNLIMITED }, -1);
	loop_init();
	host_facts_gather();
	run_init(&syscall_table, false);
	audit_start(&boot);
}

static struct context *start_command(void)
{
	static struct stdio stdio;

	kernel_lock();
	root_pids()->last = INIT_PID;
	stdio = (struct stdio){ 0 };
	commands_init(&boot, world->fs, world->net);
	fuzz_require(command_start(&boot, &stdio).type == MESSAGE_STARTED);
	kernel_unlock();
	mock_settle();
	fuzz_require(mock_running(0));
	return mock_running(0);
}

struct context *kernel_start(void)
{
	struct world *made = alloc(struct world);

	memset(mock_memory, 0, sizeof(mock_memory));
	memory_used = 0;
	kernel_lock();
	*made = (struct world){ mounts_build(&boot),
				net_stack_new(boot.host_ports, boot.host_port_count, want_link),
				world };
	world = made;
	kernel_unlock();
	return start_command();
}

static void kill_all(void)
{
	struct pid_space *pids = root_pids();

	kernel_lock();
	map_for_each(p, &pids->processes, struct process, link)
		process_kill(p, SIGKILL);
	kernel_unlock();
	mock_settle();
	fuzz_require(!pids->tasks.count && pids->processes.count == 1);
	fuzz_require(pids->groups.count == 1 && pids->sessions.count == 1);
	mock_reset();
}

/* Files in memory would last as long as their mount. */
static void remove_all_in(struct context *context, long parent, uint64_t name)
{
	long folder = guest_call(context, openat, parent, name, O_DIRECTORY | O_NOFOLLOW);
	uint64_t listing = guest_room(KIB);
	char items[KIB] __attribute__((aligned(8)));

	for (long length; (length = guest_call(context, getdents64, folder, listing, KIB)) > 0;) {
		memcpy(items, guest_pointer(listing), length);
		for (long at = 0; at < length;) {
			const struct dirent64 *item = (const void *)(items + at);

			at += item->d_reclen;
			if (item->d_type != DT_DIR)
				guest_call(context, unlinkat, folder, guest_string(item->d_name));
			else if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
				remove_all_in(context, folder, guest_string(item->d_name));
		}
	}
	guest_call(context, close, folder);
}

void kernel_stop(void)
{
	kill_all();
	if (link_wanted || host.fd >= 0) {
		kernel_turn();
		link_close(&host);
		kernel_turn();
	}
	/* The input may have taken away anything but /bin/x. */
	boot.cwd = "/";
	for (size_t i = 0; i < ARRAY_SIZE(boot.stdio); i++)
		boot.stdio[i].kind = STDIO_CLOSED;
	remove_all_in(start_command(), AT_FDCWD, guest_string("/dev"));
	boot.cwd = "/w";
	for (size_t i = 0; i < ARRAY_SIZE(boot.stdio); i++)
		boot.stdio[i].kind = STDIO_NULL;
	kill_all();

	kernel_lock();
	mounts_finish();
	kernel_unlock();

	/* Whatever the calls were, the host side must be able to read the store. */
	struct store *store;

	fuzz_require(
		!store_open(boot.store_fd, &(struct store_options){ .read_only = true }, &store));
	store_close(store);
	scratch_empty(boot.store_fd);
}

void kernel_turn(void)
{
	int ends[2];

	if (link_wanted) {
		link_wanted = false;
		fuzz_require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
		host.fd = ends[0];
		kernel_lock();
		uplink_attach(&world->net->uplink, ends[1]);
		kernel_unlock();
	}
	loop_turn(0);
}

/* A server that says a few bytes and goes. */
static void answer_connect(struct input *input, uint64_t id)
{
	static const int errors[] = { 0, 0, 0, EACCES, ECONNREFUSED };
	struct link_message answer = { LINK_CONNECTED, input_choice(input, errors), .id = id };
	int ends[2];

	if (answer.error) {
		link_send(&host, &answer, -1);
		return;
	}

	struct input said = input_cut(input, input_byte(input) % 16);

	fuzz_require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	fuzz_require(write(ends[0], said.at, said.left) >= 0);
	close(ends[0]);
	link_send(&host, &answer, ends[1]);
	answer = (struct link_message){ LINK_ENDED, input_byte(input) % 2 ? ECONNRESET : 0,
					.id = id };
	if (input_byte(input) % 2)
		link_send(&host, &answer, -1);
}

void kernel_play_host(struct input *input)
{
	struct link_message request;
	int unwanted;

	kernel_turn();
	while (host.fd >= 0 && !link_receive(&host, &request, &unwanted)) {
		if (request.type == LINK_CONNECT)
			answer_connect(input, request.id);
		if (request.type != LINK_ASK_NAME)
			continue;
		request.type = LINK_NAME_ANSWER;
		request.error = input_byte(input) % 2 ? EACCES : 0;
		link_send(&host, &request, -1);
	}
	if (host.fd >= 0)
		kernel_turn();
}

uint64_t guest_room(size_t length)
{
	length = (length + 7) & ~7UL;
	fuzz_require(length <= ARGUMENT_BYTES);
	if (memory_used + length > ARGUMENT_BYTES)
		memory_used = 0;
	memory_used += length;
	return MOCK_MEMORY_START + memory_used - length;
}

void *guest_pointer(uint64_t address)
{
	return mock_memory + (address - MOCK_MEMORY_START);
}

uint64_t guest_bytes(const void *bytes, size_t length)
{
	uint64_t address = guest_room(length + 1);

	*(char *)mempcpy(guest_pointer(address), bytes, length) = '\0';
	return address;
}

uint64_t guest_string(const char *string)
{
	return guest_bytes(string, strlen(string));
}

long guest_call_with(struct context *context, long number, const uint64_t args[6])
{
	struct event event = { EVENT_CALL, .call.number = number };

	if (!mock_runs(context))
		return -EINPROGRESS;
	memcpy(event.call.args, args, sizeof(event.call.args));
	trail->tail = trail->head;
	mock_raise(context, &event);
	mock_settle();
	return mock_runs(context) ? mock_result(context) : -EINPROGRESS;
}
