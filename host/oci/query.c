/* host/oci/query.c - the commands that only tell. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/annotation.h"
#include "host/oci/commands.h"
#include "host/oci/hooks.h"
#include "host/oci/namespaces.h"
#include "host/oci/process.h"
#include "host/session/protocol.h"

static int print_json(json_t *taken)
{
	json_dumpf(taken, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(taken);
	return 0;
}

static bool wants_json(const struct invocation *invocation)
{
	const char *format = invocation->format ?: "table";

	if (strcmp(format, "json") != 0 && strcmp(format, "table") != 0)
		die("--format takes table or json, not '%s'", shown(format));
	return *format == 'j';
}

int command_state(const struct invocation *invocation)
{
	scoped(state_close) struct state state;

	state_open(&state, invocation->root, invocation->id, false);
	return print_json(state_describe(&state));
}

static int is_container(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static json_t *describe_all(const char *root)
{
	struct dirent **entries = NULL;
	const int count = scandir(root, &entries, is_container, alphasort);
	json_t *all = json_array();

	if (count < 0 && errno != ENOENT)
		die("cannot list %s: %m", shown(root));
	for (int i = 0; i < count; i++) {
		scoped(state_close) struct state state;

		if (state_find(&state, root, entries[i]->d_name, false))
			json_array_append_new(all, state_describe(&state));
		free(entries[i]);
	}
	free(entries);
	return all;
}

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int command_list(const struct invocation *invocation)
{
	json_auto_t *all = describe_all(invocation->root);
	int width = strlen("ID");
	size_t index;
	json_t *one;

	if (wants_json(invocation) && !invocation->quiet)
		return print_json(json_incref(all));
	json_array_foreach(all, index, one)
		width = max(width, (int)strlen(string_at(one, "id")));
	if (!invocation->quiet)
		printf("%-*s  %-7s  %-8s  %s\n", width, "ID", "PID", "STATUS", "BUNDLE");
	json_array_foreach(all, index, one) {
		if (invocation->quiet)
			puts(string_at(one, "id"));
		else
			printf("%-*s  %-7lld  %-8s  %s\n", width, string_at(one, "id"),
			       json_integer_value(json_object_get(one, "pid")),
			       string_at(one, "status"), shown(string_at(one, "bundle")));
	}
	return 0;
}

/* An engine looks these up on the host: Turret's own processes, and the guests'. */
static json_t *host_pids(pid_t front)
{
	json_t *pids = json_pack("[i]", front);

	for (size_t i = 0; i < json_array_size(pids); i++) {
		const json_int_t parent = json_integer_value(json_array_get(pids, i));
		scoped_free char *path =
			string_format("/proc/%lld/task/%lld/children", parent, parent);
		scoped_text struct text children = { 0 };

		if (file_read_whole(AT_FDCWD, path, MIB, &children))
			continue;
		for (char *at = children.bytes; at && strtol(at, NULL, 10) > 0;)
			json_array_append_new(pids, json_integer(strtol(at, &at, 10)));
	}
	return pids;
}

static void print_guests(const struct text *fields)
{
	printf("%7s %7s CMD", "PID", "PPID");
	for (size_t at = 0; at < fields->length; at += strlen(fields->bytes + at) + 1) {
		char *field = fields->bytes + at, *value = strchrnul(field, '=') + 1;

		if (!strncmp(field, "process=", value - field)) {
			const long pid = strtol(value, &value, 10);

			printf("\n%7ld %7ld", pid, strtol(value, NULL, 10));
		} else if (!strncmp(field, "arg=", value - field)) {
			printf(" %s", shown(value));
		}
	}
	putchar('\n');
}

int command_ps(const struct invocation *invocation)
{
	scoped_packet struct session_packet packet = { .type = SESSION_PROCESSES };
	scoped(state_close) struct state state;

	state_open(&state, invocation->root, invocation->id, false);
	if (wants_json(invocation))
		return print_json(state.status == STATUS_STOPPED ? json_array()
								 : host_pids(state.pid));
	if (state.status == STATUS_RUNNING || state.status == STATUS_PAUSED)
		container_request(&state, &packet);
	print_guests(&packet.body);
	return 0;
}

int command_features(const struct invocation *invocation)
{
	json_t *linux_part = json_pack("{so so s{sb sb sb sb} s{sb} s{sb} s{sb}}", "namespaces",
				       namespace_names(), "capabilities", capability_names(),
				       "cgroup", "v1", true, "v2", true, "systemd", false,
				       "systemdUser", false, "seccomp", "enabled", false,
				       "apparmor", "enabled", false, "selinux", "enabled", false);

	return print_json(json_pack("{ss ss so so so s{ss} s[s]}", "ociVersionMin", "1.0.0",
				    "ociVersionMax", OCI_VERSION, "hooks", hook_names(),
				    "mountOptions", mount_option_names(), "linux", linux_part,
				    "annotations", "turret.version", PACKAGE_VERSION,
				    "potentiallyUnsafeConfigAnnotations", POLICY_ANNOTATION));
}
