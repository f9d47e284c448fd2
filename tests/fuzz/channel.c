/* tests/fuzz/channel.c - a whole run of the host side, whose sentry says what the input does.
 * No process starts, and the user's streams are left alone: what would be shown is checked.
 * Each piece is a byte for where it goes and with which descriptor, and then a packet's bytes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/message.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/limits/limits.h"
#include "host/limits/sampler.h"
#include "host/network/broker.h"
#include "host/record/record.h"
#include "host/run/proc.h"
#include "host/run/run.h"
#include "host/run/spawn.h"
#include "host/terminal/relay.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wrap.h"

/* More would fill the sockets, which nobody reads yet. */
#define PIECES_MAX 64
/* More than there are types of message. */
#define TYPES_MAX 32

enum way { BY_CHANNEL, BY_REQUEST, BY_DIAGNOSTICS, WAY_COUNT };
enum attachment {
	ATTACH_NOTHING,
	ATTACH_MEMFD,
	ATTACH_WORKSPACE,
	ATTACH_OUTSIDE,
	ATTACHMENT_COUNT
};

static struct box box = { .store_fd = -1, .fd = -1, .throwaway = true };
static struct input *script;

static int open_attachment(enum attachment attachment, struct input *piece)
{
	if (attachment == ATTACH_NOTHING)
		return -1;
	if (attachment != ATTACH_MEMFD)
		return scratch_folder(attachment == ATTACH_WORKSPACE ? box.workspace : ".");

	int fd = memfd_create("attachment", MFD_CLOEXEC);

	fuzz_require(write(fd, piece->at, piece->left) >= 0);
	piece->left = 0;
	return fd;
}

WRAP(pid_t, sentry_spawn, struct boot *boot, int *reading_end)
{
	int ends[2];

	fuzz_require(!pipe2(ends, O_CLOEXEC | O_NONBLOCK));
	*reading_end = ends[0];

	scoped_fd int diagnostics_fd = ends[1];

	for (int i = 0; i < PIECES_MAX && script->left; i++) {
		struct input piece = input_piece(script);
		uint8_t how = input_byte(&piece);

		if (how % WAY_COUNT == BY_DIAGNOSTICS) {
			fuzz_require(write(diagnostics_fd, piece.at, piece.left) >= 0 ||
				     errno == EAGAIN);
			continue;
		}

		struct input packet = input_cut(&piece, sizeof(struct message));
		scoped_fd int fd = open_attachment(how / WAY_COUNT % ATTACHMENT_COUNT, &piece);

		packet_send(how % WAY_COUNT == BY_CHANNEL ? boot->channel_fd : boot->reply_fd,
			    packet.at, min(packet.left + piece.left, KIB), fd);
	}
	return INT32_MAX; /* no process has this number */
}

WRAP(int, sentry_destroy, pid_t sentry)
{
	return 0;
}

WRAP(char *, helper_require, const char *name)
{
	return string_copy("/dev/null");
}

WRAP(int, guest_proc_open, pid_t sentry, pid_t pid, pid_t tid, int file)
{
	return -ESRCH;
}

WRAP(void, sampler_start, struct sampler *sampler, pid_t sentry)
{
	sampler->due = NEVER;
	sampler->alarm.fd = -1;
}

WRAP(void, sampler_wake, struct sampler *sampler)
{
}

WRAP(void, sampler_free, struct sampler *sampler)
{
}

WRAP(struct message, limits_memory_used, void)
{
	return (struct message){ .type = MESSAGE_MEMORY_USED };
}

WRAP(int, signals_take, struct boot *boot)
{
	return -1;
}

WRAP(void, signals_release, int signal_fd)
{
}

WRAP(void, relay_prepare, struct boot *boot)
{
}

WRAP(void, relay_print, const char *lines, size_t length)
{
	require_harmless(lines, length);
}

WRAP(void, notice, const char *format, ...)
{
	scoped_free char *message = NULL;
	va_list args;

	va_start(args, format);
	fuzz_require(vasprintf(&message, format, args) >= 0);
	va_end(args);
	require_harmless(message, strlen(message));
}

static void prepare(void)
{
	box.workspace = scratch_workspace();
	record_switch_off();
	signal(SIGPIPE, SIG_IGN);
}

static void run(struct input *input)
{
	static const struct network network;
	struct boot boot = { .live_fd = -1, .cwd = "/", .argv = (char *[]){ "command", NULL } };
	int first_fd = scratch_folder(".");

	script = input;
	broker_prepare(&network, &boot);

	static const struct limits none;
	int status = run_in_box(&box, &boot, &(struct run_options){ .limits = &none });

	fuzz_require(status >= 0 && status <= UINT8_MAX);
	/* A run leaves its descriptors for the end of the process. */
	close_range(first_fd, ~0U, 0);
}

static void add_message(struct text *seed, enum way way, enum attachment attachment,
			struct message message, const char *content)
{
	text_add(seed, &(uint8_t){ way + WAY_COUNT * attachment }, 1);
	text_add(seed, &message, sizeof(message));
	text_printf(seed, "%s" PIECE_END, content);
}

static void seed(void)
{
	for (uint32_t type = MESSAGE_EXITED; type <= TYPES_MAX; type++) {
		for (enum way way = BY_CHANNEL; way <= BY_REQUEST; way++) {
			scoped_text struct text bytes = { 0 };
			bool folder = type == MESSAGE_WATCH;

			text_printf(&bytes, "%cturret: \x1b[2J\\x\n" PIECE_END, BY_DIAGNOSTICS);
			add_message(&bytes, way, folder ? ATTACH_WORKSPACE : ATTACH_MEMFD,
				    (struct message){ type, { 1 } }, folder ? "" : "/w/\x1b");
			add_message(&bytes, BY_CHANNEL, ATTACH_NOTHING,
				    (struct message){ .type = MESSAGE_EXITED }, "");
			fuzz_add_seed(bytes.bytes, bytes.length);
		}
	}
}

const struct fuzz_target fuzz_channel = { "channel", prepare, seed, run };
