#include "host/oci/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "host/cli/report.h"
#include "host/oci/log.h"

static const struct {
	const char *name;
	size_t offset;
} types[] = {
	{ "cgroup", offsetof(struct namespaces, cgroup) },
	{ "ipc", offsetof(struct namespaces, ipc) },
	{ "mount", offsetof(struct namespaces, mount) },
	{ "network", offsetof(struct namespaces, network) },
	{ "pid", offsetof(struct namespaces, pid) },
	{ "uts", offsetof(struct namespaces, uts) },
};

json_t *namespace_names(void)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		json_array_append_new(names, json_string(types[i].name));
	return names;
}

static void read_namespace(struct place from, struct namespaces *namespaces)
{
	const char *type = take_required_string(from, "type");

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct namespace_spec *spec = (void *)((char *)namespaces + types[i].offset);

		if (strcmp(types[i].name, type) != 0)
			continue;
		if (spec->listed)
			die("linux.namespaces has the type %s twice", type);
		*spec = (struct namespace_spec){ true, take_string(from, "path") };
		return;
	}
	die("%s: Turret cannot give a container a '%s' namespace; run it without", from.name,
	    shown(type));
}

static const char *take_name(struct place config, const char *key)
{
	const char *name = take_string(config, key);

	if (name && strlen(name) > HOST_NAME_MAX)
		die("%s is longer than %d bytes", key, HOST_NAME_MAX);
	return name;
}

void namespaces_read(struct place config, struct place linux_part, struct namespaces *namespaces)
{
	const struct place list = take_array(linux_part, "namespaces");

	for (size_t i = 0; i < place_size(list); i++)
		read_namespace(object_at(list, i), namespaces);
	namespaces->host_name = take_name(config, "hostname");
	namespaces->domain_name = take_name(config, "domainname");
	if (namespaces->mount.path)
		die("a container cannot join a mount namespace; name its folders in mounts");
	if (!namespaces->pid.listed || namespaces->pid.path)
		not_honoured("sharing a pid namespace");
	if (!namespaces->ipc.listed || namespaces->ipc.path)
		not_honoured("sharing System V IPC and message queues");
}

/* Returns whether the namespace is a new one. */
static bool enter(const struct namespace_spec *spec, int flag, const char *name)
{
	if (!spec->listed)
		return false;
	if (spec->path) {
		scoped_fd int fd = open(spec->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd < 0 || setns(fd, flag))
			die("cannot join the %s namespace %s: %m", name, shown(spec->path));
		return false;
	}
	if (!unshare(flag))
		return true;
	if (errno != EPERM || flag == CLONE_NEWNET)
		die("cannot make a %s namespace: %m; run as root, or in a user namespace", name);
	return false;
}

static void raise_loopback(void)
{
	scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request))
		die("cannot bring up the container's loopback: %m");
}

void namespaces_enter(const struct namespaces *namespaces)
{
	const char *host = namespaces->host_name, *domain = namespaces->domain_name;

	if (enter(&namespaces->network, CLONE_NEWNET, "network"))
		raise_loopback();
	if (enter(&namespaces->uts, CLONE_NEWUTS, "uts") &&
	    ((host && sethostname(host, strlen(host))) ||
	     (domain && setdomainname(domain, strlen(domain)))))
		die("cannot set the container's host name: %m");
	enter(&namespaces->ipc, CLONE_NEWIPC, "ipc");
	enter(&namespaces->cgroup, CLONE_NEWCGROUP, "cgroup");
}

bool mounts_unshare(void)
{
	if (!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return true;
	if (errno != EPERM)
		die("cannot make a mount namespace: %m");
	return false;
}
