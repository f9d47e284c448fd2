#!/bin/sh
# usage: apart.sh COMMAND...
# Runs it as on a machine of its own: with new namespaces, empty folders where engines keep things,
# and the top of the cgroups a new one below the caller's. All that it starts ends with it.
set -eu
PATH=$PATH:/usr/sbin:/sbin
top=/sys/fs/cgroup

if [ "${1-}" = --inside ]; then
	for group in $2; do
		mount --bind "${group#*=}" "${group%%=*}"
	done
	if [ -f $top/cgroup.controllers ]; then
		mkdir $top/init && echo 0 >$top/init/cgroup.procs
		echo +memory >$top/cgroup.subtree_control
	fi
	for folder in /run /var/lib /var/log /var/tmp /dev/shm; do
		mount -t tmpfs none $folder
	done
	mount --make-rshared /
	ip link set lo up
	shift 2
	"$@"
	exit
fi

# Each is HIERARCHY=NEW_GROUP.
groups=
while IFS=: read -r _ controllers own; do
	hierarchy=$top/${controllers#name=}
	[ -n "$controllers" ] || hierarchy=$top/unified
	[ ! -f $top/cgroup.controllers ] || hierarchy=$top own=/
	[ ! -f "$hierarchy/cgroup.procs" ] || groups="$groups $hierarchy=$hierarchy$own/turret-test-$$"
done </proc/self/cgroup

remove_groups() {
	for group in $groups; do
		[ ! -d "${group#*=}" ] || find "${group#*=}" -depth -type d -delete
	done
}
trap remove_groups EXIT

for group in $groups; do
	mkdir "${group#*=}"
	for file in cpuset.cpus cpuset.mems; do
		[ ! -f "${group#*=}/$file" ] || cat "${group#*=}/../$file" >"${group#*=}/$file"
	done
done
(
	for group in $groups; do
		echo 0 >"${group#*=}/cgroup.procs"
	done
	exec timeout -s KILL --foreground "${APART_SECONDS-100}" unshare --mount --net --pid --ipc --uts \
		--cgroup --kill-child --mount-proc sh "$0" --inside "$groups" "$@"
)
