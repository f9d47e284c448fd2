/* Each peer is set up as its own documentation suggests for this use: the host's files visible, the
 * workspace writable, and no network unless the job needs its server. */
#include "bench/contenders.h"

#include <err.h>
#include <string.h>
#include <unistd.h>

#define BOOT_SECONDS 30

struct setting setting;

static const char *built(const char *name)
{
	return format("%s/build/%s", setting.top, name);
}

static const char *script(const char *name)
{
	return format("%s/bench/%s", setting.top, name);
}

/* Turret */

static void add_turret(struct command *command, const struct job *job, const char *option)
{
	command_add(command, built("turret"), "run", option);
	if (job->needs_server)
		command_add(command, "--allow=bench.test", "--env=SERVER=bench.test:80",
			    setting.route);
}

static void turret_prefix(struct command *command, const struct job *job)
{
	add_turret(command, job, "--rm");
	command_add(command, "--");
}

static void lane_off_prefix(struct command *command, const struct job *job)
{
	add_turret(command, job, "--rm");
	command_add(command, "--lane=off", "--");
}

static void no_record_prefix(struct command *command, const struct job *job)
{
	add_turret(command, job, "--rm");
	command_add(command, "--no-record", "--");
}

static void ptrace_prefix(struct command *command, const struct job *job)
{
	add_turret(command, job, "--rm");
	command_add(command, "--platform=ptrace", "--");
}

static void installed_prefix(struct command *command, const struct job *job)
{
	add_turret(command, job, "--box=installed");
	command_add(command, "--");
}

static void remove_from_scratch(const char *name)
{
	struct command command = { .folder = setting.scratch };

	command_add(&command, "/bin/rm", "-rf", name);
	execute_or_exit(&command);
}

static void turret_before(const char *folder, bool first)
{
	if (first)
		remove_from_scratch("cache/turret");
}

static void cold_prefix(struct command *command, const struct job *job)
{
	command_add(command, "/usr/bin/env", format("XDG_CACHE_HOME=%s/cold", setting.scratch));
	turret_prefix(command, job);
}

static void cold_before(const char *folder, bool first)
{
	remove_from_scratch("cold");
}

static void installed_before(const char *folder, bool first)
{
	struct command command = { .folder = folder };

	if (!first)
		return;
	command_add(&command, script("install"), built("turret"), "installed");
	execute_or_exit(&command);
}

/* Peers */

static const char *lacks(const char *path, const char *advice)
{
	return access(path, R_OK) ? advice : NULL;
}

static const char *bubblewrap_missing(void)
{
	return lacks("/usr/bin/bwrap", "install the package bubblewrap");
}

static void bubblewrap_prefix(struct command *command, const struct job *job)
{
	command_add(command, "/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev",
		    "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", command->folder,
		    command->folder, job->needs_server ? "--share-net" : NULL);
}

static const char *proot_missing(void)
{
	return lacks("/usr/bin/proot", "install the package proot");
}

static void proot_prefix(struct command *command, const struct job *job)
{
	command_add(command, "/usr/bin/proot");
}

static const char *gvisor_missing(void)
{
	return lacks(built("peers/runsc"), "Debian 13's package runsc could not be fetched");
}

static void gvisor_prefix(struct command *command, const struct job *job)
{
	command_add(command, built("peers/runsc"), "--platform=systrap", "--ignore-cgroups",
		    format("--root=%s/runsc", setting.scratch),
		    job->needs_server ? "--network=host" : "--network=none", "--rootless");
	command_add(command, "do", "--quiet", "--cwd", command->folder);
}

static const char *boot_missing(void)
{
	return lacks(built("peers/initrd"), "its initial file system could not be made");
}

static const char *qemu_missing(void)
{
	return lacks("/usr/bin/qemu-system-x86_64", "install the package qemu-system-x86") ?:
	       lacks(built("peers/vmlinuz"), "Debian's cloud kernel could not be fetched") ?:
		       boot_missing();
}

static const char *kvm_missing(void)
{
	return access("/dev/kvm", R_OK | W_OK) ? "/dev/kvm cannot be opened" : NULL;
}

static void add_boot(struct command *command, const char *how, const char *kernel)
{
	command_add(command, script("boot"), how, kernel, built("peers/initrd"));
	command->seconds = BOOT_SECONDS;
}

static void qemu_prefix(struct command *command, const struct job *job)
{
	add_boot(command, "tcg", built("peers/vmlinuz"));
}

static const char *qemu_kvm_missing(void)
{
	return qemu_missing() ?: kvm_missing();
}

static void qemu_kvm_prefix(struct command *command, const struct job *job)
{
	add_boot(command, "kvm", built("peers/vmlinuz"));
}

static const char *firecracker_missing(void)
{
	if (!setting.firecracker || !setting.firecracker_kernel)
		return "give --firecracker and --firecracker-kernel";
	return boot_missing() ?: kvm_missing();
}

static void firecracker_prefix(struct command *command, const struct job *job)
{
	add_boot(command, setting.firecracker, setting.firecracker_kernel);
}

struct contender contenders[CONTENDER_COUNT] = {
	{
		.name = "native",
		.title = "native",
		.traits = IN_EVERY_MODE | IN_CALLS | IN_NETWORK,
	},
	{
		.name = "turret",
		.title = "Turret",
		.traits = IN_EVERY_MODE | IN_CALLS | IN_NETWORK | IN_IDLE,
		.prefix = turret_prefix,
		.before = turret_before,
	},
	{
		.name = "cold",
		.title = "Turret, empty caches",
		.traits = IN_CALLS,
		.prefix = cold_prefix,
		.before = cold_before,
	},
	{
		.name = "installed",
		.title = "Turret, programs in the box",
		.prefix = installed_prefix,
		.before = installed_before,
		.keeps_files = true,
	},
	{
		.name = "lane-off",
		.title = "Turret, lane off",
		.traits = IN_CALLS | IN_NETWORK | ONLY_ON_REQUEST,
		.prefix = lane_off_prefix,
	},
	{
		.name = "no-record",
		.title = "Turret, no record",
		.traits = IN_NETWORK | ONLY_ON_REQUEST,
		.prefix = no_record_prefix,
	},
	{
		.name = "ptrace",
		.title = "Turret on ptrace",
		.traits = IN_CALLS,
		.prefix = ptrace_prefix,
	},
	{
		.name = "bubblewrap",
		.title = "bubblewrap",
		.traits = IN_IDLE,
		.missing = bubblewrap_missing,
		.prefix = bubblewrap_prefix,
	},
	{
		.name = "proot",
		.title = "PRoot",
		.traits = IN_CALLS,
		.missing = proot_missing,
		.prefix = proot_prefix,
	},
	{
		.name = "gvisor",
		.title = "gVisor",
		.traits = IN_EVERY_MODE | IN_CALLS | IN_IDLE,
		.missing = gvisor_missing,
		.prefix = gvisor_prefix,
	},
	{
		.name = "microvm",
		.title = "QEMU microvm, emulated",
		.traits = ONLY_IN_START,
		.missing = qemu_missing,
		.prefix = qemu_prefix,
	},
	{
		.name = "microvm-kvm",
		.title = "QEMU microvm, KVM",
		.traits = ONLY_IN_START | ONLY_ON_REQUEST,
		.missing = qemu_kvm_missing,
		.prefix = qemu_kvm_prefix,
	},
	{
		.name = "firecracker",
		.title = "Firecracker",
		.traits = ONLY_IN_START,
		.missing = firecracker_missing,
		.prefix = firecracker_prefix,
	},
};

struct contender *contender_named(const char *name)
{
	for (int i = 0; i < CONTENDER_COUNT; i++) {
		if (!strcmp(contenders[i].name, name))
			return &contenders[i];
	}
	errx(2, "there is no contender \"%s\"; --help lists them", name);
}

bool contender_runs(const struct contender *contender, const struct job *job)
{
	if (!contender->chosen)
		return false;
	switch (job->kind) {
	case JOB_START:
		return !job->workspace ||
		       !(contender->traits & ONLY_IN_START || contender->keeps_files);
	case JOB_WORK:
		return !(contender->traits & ONLY_IN_START);
	case JOB_CALL:
		return contender->traits & IN_CALLS;
	case JOB_NETWORK:
		return contender->traits & IN_NETWORK;
	}
	return false;
}

struct command contender_command(const struct contender *contender, const struct job *job,
				 const char *folder)
{
	struct command command = { .folder = folder };

	if (contender->prefix)
		contender->prefix(&command, job);
	command_add_all(&command, job->argv);
	return command;
}
