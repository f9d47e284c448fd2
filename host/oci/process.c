#include "host/oci/process.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/inside.h"
#include "host/oci/log.h"
#include "host/session/protocol.h"

#define ID_MAX (UINT32_MAX - 1)

#define NAMED(constant) [constant] = #constant

/* clang-format off */
static const char *const capabilities[] = {
	NAMED(CAP_CHOWN), NAMED(CAP_DAC_OVERRIDE), NAMED(CAP_DAC_READ_SEARCH), NAMED(CAP_FOWNER),
	NAMED(CAP_FSETID), NAMED(CAP_KILL), NAMED(CAP_SETGID), NAMED(CAP_SETUID), NAMED(CAP_SETPCAP),
	NAMED(CAP_LINUX_IMMUTABLE), NAMED(CAP_NET_BIND_SERVICE), NAMED(CAP_NET_BROADCAST),
	NAMED(CAP_NET_ADMIN), NAMED(CAP_NET_RAW), NAMED(CAP_IPC_LOCK), NAMED(CAP_IPC_OWNER),
	NAMED(CAP_SYS_MODULE), NAMED(CAP_SYS_RAWIO), NAMED(CAP_SYS_CHROOT), NAMED(CAP_SYS_PTRACE),
	NAMED(CAP_SYS_PACCT), NAMED(CAP_SYS_ADMIN), NAMED(CAP_SYS_BOOT), NAMED(CAP_SYS_NICE),
	NAMED(CAP_SYS_RESOURCE), NAMED(CAP_SYS_TIME), NAMED(CAP_SYS_TTY_CONFIG), NAMED(CAP_MKNOD),
	NAMED(CAP_LEASE), NAMED(CAP_AUDIT_WRITE), NAMED(CAP_AUDIT_CONTROL), NAMED(CAP_SETFCAP),
	NAMED(CAP_MAC_OVERRIDE), NAMED(CAP_MAC_ADMIN), NAMED(CAP_SYSLOG), NAMED(CAP_WAKE_ALARM),
	NAMED(CAP_BLOCK_SUSPEND), NAMED(CAP_AUDIT_READ), NAMED(CAP_PERFMON), NAMED(CAP_BPF),
	NAMED(CAP_CHECKPOINT_RESTORE),
};

static const char *const resources[RLIM_NLIMITS] = {
	NAMED(RLIMIT_CPU), NAMED(RLIMIT_FSIZE), NAMED(RLIMIT_DATA), NAMED(RLIMIT_STACK),
	NAMED(RLIMIT_CORE), NAMED(RLIMIT_RSS), NAMED(RLIMIT_NPROC), NAMED(RLIMIT_NOFILE),
	NAMED(RLIMIT_MEMLOCK), NAMED(RLIMIT_AS), NAMED(RLIMIT_LOCKS), NAMED(RLIMIT_SIGPENDING),
	NAMED(RLIMIT_MSGQUEUE), NAMED(RLIMIT_NICE), NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME),
};
/* clang-format on */

static int index_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(names[i], name))
			return (int)i;
	}
	return -1;
}

json_t *capability_names(void)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		json_array_append_new(names, json_string(capabilities[i]));
	return names;
}

static uint64_t take_capabilities(struct place sets, const char *key)
{
	uint64_t set = 0;

	for (char **name = take_strings(sets, key); *name; name++) {
		const int number = index_of(*name, capabilities, ARRAY_SIZE(capabilities));

		if (number < 0)
			not_honoured("%s in %s.%s", shown(*name), sets.name, key);
		else
			set |= 1ULL << number;
	}
	return set;
}

static rlim_t take_limit(struct place limit, const char *key)
{
	const int64_t value = take_number(limit, key, 0, INT64_MAX, 0);

	return value == INT64_MAX ? RLIM_INFINITY : (rlim_t)value;
}

static void read_limit(struct place limit, struct boot_rights *rights)
{
	const char *type = take_required_string(limit, "type");
	const int resource = index_of(type, resources, ARRAY_SIZE(resources));
	const struct rlimit value = { take_limit(limit, "soft"), take_limit(limit, "hard") };

	if (resource < 0)
		die("%s: there is no limit named %s", limit.name, shown(type));
	if (value.rlim_cur > value.rlim_max)
		die("%s: the soft %s is above the hard one", limit.name, type);
	if ((resource == RLIMIT_AS || resource == RLIMIT_DATA) && value.rlim_cur != RLIM_INFINITY)
		not_honoured("%s", type);
	rights->limits_given |= 1U << resource;
	rights->limits[resource] = value;
}

static void read_rights(struct place from, struct boot_rights *rights)
{
	const struct place sets = take_object(from, "capabilities");
	const struct place limits = take_array(from, "rlimits");

	rights->given = true;
	rights->no_new_privs = take_flag(from, "noNewPrivileges");
	rights->effective = take_capabilities(sets, "effective");
	rights->permitted = take_capabilities(sets, "permitted");
	rights->inheritable = take_capabilities(sets, "inheritable");
	rights->bounding = take_capabilities(sets, "bounding");
	rights->ambient = take_capabilities(sets, "ambient");
	for (size_t i = 0; i < place_size(limits); i++)
		read_limit(object_at(limits, i), rights);
}

static void read_user(struct place user, struct boot *command)
{
	const struct place groups = take_array(user, "additionalGids");

	command->uid = take_number(user, "uid", 0, ID_MAX, 0);
	command->gid = take_number(user, "gid", 0, ID_MAX, 0);
	command->umask = take_number(user, "umask", 0, 0777, 022);
	command->group_count = place_size(groups);
	if (command->group_count > NGROUPS_MAX)
		die("%s has more than %d groups", groups.name, NGROUPS_MAX);
	command->groups = alloc_array(NULL, command->group_count + 1, sizeof(gid_t));
	for (size_t i = 0; i < command->group_count; i++)
		command->groups[i] = number_at(groups, i, 0, ID_MAX);
}

static void read_environment(struct place from, const char *root, struct process_spec *process)
{
	bool has_home = false;

	for (char **variable = take_strings(from, "env"); *variable; variable++) {
		if (**variable == '=' || !strchr(*variable, '='))
			die("%s.env has an entry that is not NAME=VALUE", from.name);
		environment_add_option(&process->env, *variable);
		has_home |= !strncmp(*variable, "HOME=", strlen("HOME="));
	}
	if (has_home)
		return;

	scoped_free char *home = inside_find_home(root, process->command.uid);

	environment_set(&process->env, "HOME", home ?: "/");
}

void process_read(struct place from, const char *root, struct process_spec *process)
{
	const struct place size = take_object(from, "consoleSize");
	struct boot *command = &process->command;

	command->argv = take_strings(from, "args");
	if (!command->argv[0])
		die("%s.args names no command", from.name);
	command->cwd = (char *)take_required_string(from, "cwd");
	if (command->cwd[0] != '/')
		die("%s.cwd must be an absolute path, not '%s'", from.name, shown(command->cwd));
	read_user(take_object(from, "user"), command);
	read_rights(from, &command->rights);
	read_environment(from, root, process);
	process->terminal = take_flag(from, "terminal");
	process->size.ws_row = take_number(size, "height", 0, UINT16_MAX, 0);
	process->size.ws_col = take_number(size, "width", 0, UINT16_MAX, 0);
}

void rights_to_fields(const struct boot *command, struct text *fields)
{
	const struct boot_rights *rights = &command->rights;

	field_add(fields, "umask", "%u", command->umask);
	field_add(fields, "uid", "%u", command->uid);
	field_add(fields, "gid", "%u", command->gid);
	for (size_t i = 0; i < command->group_count; i++)
		field_add(fields, "group", "%u", command->groups[i]);
	field_add(fields, "no-new-privs", "%d", rights->no_new_privs);
	field_add(fields, "effective", "%" PRIu64, rights->effective);
	field_add(fields, "permitted", "%" PRIu64, rights->permitted);
	field_add(fields, "inheritable", "%" PRIu64, rights->inheritable);
	field_add(fields, "bounding", "%" PRIu64, rights->bounding);
	field_add(fields, "ambient", "%" PRIu64, rights->ambient);
	for (int i = 0; i < RLIM_NLIMITS; i++) {
		if (rights->limits_given >> i & 1)
			field_add(fields, resources[i], "%ju %ju", rights->limits[i].rlim_cur,
				  rights->limits[i].rlim_max);
	}
}

static void limits_from_fields(const struct text *fields, struct boot_rights *rights)
{
	for (int i = 0; i < RLIM_NLIMITS; i++) {
		char *values = (char *)field_next(fields, resources[i], NULL);

		if (!values)
			continue;
		rights->limits_given |= 1U << i;
		rights->limits[i].rlim_cur = strtoull(values, &values, 10);
		rights->limits[i].rlim_max = strtoull(values, NULL, 10);
	}
}

void rights_from_fields(const struct text *fields, struct boot *command)
{
	static gid_t groups[NGROUPS_MAX];

	command->uid = field_integer(fields, "uid", 0);
	command->gid = field_integer(fields, "gid", 0);
	command->groups = groups;
	field_for_each(group, fields, "group")
	{
		if (command->group_count < ARRAY_SIZE(groups))
			groups[command->group_count++] = strtoul(group, NULL, 10);
	}
	command->rights = (struct boot_rights){
		.given = true,
		.no_new_privs = field_integer(fields, "no-new-privs", 0),
		.effective = field_integer(fields, "effective", 0),
		.permitted = field_integer(fields, "permitted", 0),
		.inheritable = field_integer(fields, "inheritable", 0),
		.bounding = field_integer(fields, "bounding", 0),
		.ambient = field_integer(fields, "ambient", 0),
	};
	limits_from_fields(fields, &command->rights);
}
