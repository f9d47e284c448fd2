/* sentry/proc/sysctl.c - /proc/sys. It describes the sentry, and nothing in it can be set. */
#include <sys/random.h>

#include "fs/inotify.h"
#include "sentry/machine.h"
#include "sentry/proc/files.h"
#include "sentry/ipc/ipc.h"
#include "sentry/aio.h"
#include "sentry/ipc/mqueue.h"
#include "fs/lease.h"

#define STRING_OF(value)  #value
#define NUMBER_LINE(name) STRING_OF(name) "\n"
#define NUMBER_TAB(name)  STRING_OF(name) "\t"

static int show_hostname(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%s\n", t->names->host);
	return 0;
}

static int show_domainname(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%s\n", t->names->domain);
	return 0;
}

static int show_last_capability(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\n", CAP_LAST_CAP);
	return 0;
}

static int show_fd_limit(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%d\n", FD_LIMIT);
	return 0;
}

static int show_aio_events(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%zu\n", aio_events_wanted());
	return 0;
}

static int show_watch_limit(struct task *t, const struct subject *subject, struct text *out)
{
	text_printf(out, "%zu\n", INOTIFY_MAX_WATCHES);
	return 0;
}

static int show_uuid(struct task *t, const struct subject *subject, struct text *out)
{
	uint16_t parts[8];

	if (getrandom(parts, sizeof(parts), 0) < 0)
		return -errno;
	/* Version 4, variant 1. */
	text_printf(out, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x\n", parts[0], parts[1], parts[2],
		    parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6], parts[7]);
	return 0;
}

/* Each run is a boot of its own. */
static int show_boot_id(struct task *t, const struct subject *subject, struct text *out)
{
	static struct text id;
	int err = id.length ? 0 : show_uuid(t, subject, &id);

	text_add_string(out, text_string(&id));
	return err;
}

static const struct tree_entry random_entries[] = {
	TREE_FILE("boot_id", show_boot_id),
	TREE_TEXT("entropy_avail", "256\n"),
	TREE_TEXT("poolsize", "256\n"),
	TREE_FILE("uuid", show_uuid),
	TREE_END,
};

static const struct tree_entry kernel_entries[] = {
	TREE_FILE("cap_last_cap", show_last_capability),
	TREE_TEXT("core_pattern", "core\n"),
	TREE_FILE("domainname", show_domainname),
	TREE_FILE("hostname", show_hostname),
	TREE_TEXT("msgmax", NUMBER_LINE(MSG_MAX_BYTES)),
	TREE_TEXT("msgmnb", NUMBER_LINE(MSG_QUEUE_BYTES)),
	TREE_TEXT("msgmni", NUMBER_LINE(MSG_MAX_QUEUES)),
	TREE_TEXT("ngroups_max", "65536\n"),
	TREE_TEXT("osrelease", KERNEL_RELEASE "\n"),
	TREE_TEXT("ostype", KERNEL_NAME "\n"),
	TREE_TEXT("overflowgid", "65534\n"),
	TREE_TEXT("overflowuid", "65534\n"),
	TREE_TEXT("pid_max", NUMBER_LINE(PID_MAX)),
	TREE_FOLDER("random", random_entries),
	TREE_TEXT("sem", NUMBER_TAB(SEM_MAX_PER_SET) NUMBER_TAB(SEM_MAX_TOTAL)
				 NUMBER_TAB(SEM_MAX_OPERATIONS) NUMBER_LINE(SEM_MAX_SETS)),
	TREE_TEXT("shmall", NUMBER_LINE(SHM_MAX_BYTES)),
	TREE_TEXT("shmmax", NUMBER_LINE(SHM_MAX_BYTES)),
	TREE_TEXT("shmmni", NUMBER_LINE(SHM_MAX_SEGMENTS)),
	TREE_TEXT("tainted", "0\n"),
	TREE_TEXT("version", KERNEL_VERSION "\n"),
	TREE_END,
};

static const struct tree_entry inotify_entries[] = {
	TREE_TEXT("max_queued_events", NUMBER_LINE(INOTIFY_MAX_EVENTS)),
	TREE_TEXT("max_user_instances", NUMBER_LINE(INOTIFY_MAX_INSTANCES)),
	TREE_FILE("max_user_watches", show_watch_limit),
	TREE_END,
};

static const struct tree_entry mqueue_entries[] = {
	TREE_TEXT("msg_default", NUMBER_LINE(MQUEUE_MAX_MESSAGES)),
	TREE_TEXT("msg_max", NUMBER_LINE(MQUEUE_MAX_MESSAGES)),
	TREE_TEXT("msgsize_default", NUMBER_LINE(MQUEUE_MAX_BYTES)),
	TREE_TEXT("msgsize_max", NUMBER_LINE(MQUEUE_MAX_BYTES)),
	TREE_TEXT("queues_max", NUMBER_LINE(MQUEUE_MAX_QUEUES)),
	TREE_END,
};

static const struct tree_entry fs_entries[] = {
	TREE_TEXT("aio-max-nr", NUMBER_LINE(AIO_MAX_EVENTS)),
	TREE_FILE("aio-nr", show_aio_events),
	TREE_TEXT("dir-notify-enable", "1\n"),
	TREE_TEXT("file-max", "9223372036854775807\n"),
	TREE_FOLDER("inotify", inotify_entries),
	TREE_TEXT("lease-break-time", NUMBER_LINE(LEASE_BREAK_SECONDS)),
	TREE_TEXT("leases-enable", "1\n"),
	TREE_FOLDER("mqueue", mqueue_entries),
	TREE_FILE("nr_open", show_fd_limit),
	TREE_TEXT("pipe-max-size", "1048576\n"),
	TREE_TEXT("pipe-user-pages-hard", "0\n"),
	TREE_TEXT("pipe-user-pages-soft", "0\n"),
	TREE_END,
};

/* Memory is the host's. These are Linux's defaults, not the host's settings. */
static const struct tree_entry vm_entries[] = {
	TREE_TEXT("max_map_count", "65530\n"),
	TREE_TEXT("mmap_min_addr", "65536\n"),
	TREE_TEXT("overcommit_memory", "0\n"),
	TREE_END,
};

const struct tree_entry proc_sysctl[] = {
	TREE_FOLDER("fs", fs_entries),
	TREE_FOLDER("kernel", kernel_entries),
	TREE_FOLDER("net", proc_sysctl_net),
	TREE_FOLDER("vm", vm_entries),
	TREE_END,
};
