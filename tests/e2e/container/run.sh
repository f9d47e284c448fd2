#!/bin/sh
# Runs the shell text in $JOB in a container such as CI services give: an ordinary uid without an
# account, no capability, a network of its own, and a seccomp profile that refuses what Docker's
# default does. The host's /usr and /etc are its image, and the folder $TURRET_FOLDER is on its PATH.
set -eu

refused_calls='
	acct add_key afs_syscall bpf chroot clock_settime create_module delete_module fanotify_init
	finit_module fsconfig fsmount fsopen fspick get_kernel_syms get_mempolicy getpmsg init_module
	io_uring_enter io_uring_register io_uring_setup ioperm iopl kcmp kexec_file_load kexec_load keyctl
	lookup_dcookie mbind migrate_pages mount mount_setattr move_mount move_pages nfsservctl
	open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root process_madvise putpmsg
	query_module quotactl quotactl_fd reboot request_key security set_mempolicy
	set_mempolicy_home_node setdomainname sethostname setns settimeofday swapoff swapon _sysctl sysfs
	syslog tuxcall umount2 unshare uselib userfaultfd ustat vhangup vserver'
namespace_flags='0x20000 0x2000000 0x4000000 0x8000000 0x10000000 0x20000000 0x40000000'
uid=4321

# usage: refuse CALL ERRNO [TEST_OF_THE_FIRST_ARGUMENT]
refuse() {
	printf '{"names": ["%s"], "action": "SCMP_ACT_ERRNO", "errnoRet": %d, "args": [%s]}' \
		"$1" "$2" "${3:+{\"index\": 0, $3\}}"
}

profile() {
	for call in $refused_calls; do
		refuse "$call" 1 && echo ,
	done
	for flag in $namespace_flags; do
		refuse clone 1 "$(printf '"op": "SCMP_CMP_MASKED_EQ", "value": %d, "valueTwo": %d' \
			"$flag" "$flag")" && echo ,
	done
	# AF_ALG and AF_VSOCK; ADDR_NO_RANDOMIZE and READ_IMPLIES_EXEC
	for call_and_value in socket:38 socket:40 personality:262144 personality:4194304; do
		refuse "${call_and_value%:*}" 1 "\"op\": \"SCMP_CMP_EQ\", \"value\": ${call_and_value#*:}"
		echo ,
	done
	refuse clone3 38
}

# usage: show HOST_FOLDER PLACE
show() {
	printf '{"source": "%s", "destination": "%s", "options": ["rbind", "ro"]},\n' "$1" "$2"
}

image() {
	for name in usr etc bin sbin lib lib64; do
		if [ -L "/$name" ]; then
			cp -P "/$name" root/
		elif [ -d "/$name" ]; then
			show "/$name" "/$name"
		fi
	done
	show "$TURRET_FOLDER" /opt/turret
}

PATH=$PATH:/usr/sbin:/sbin
command -v runc >/dev/null || { echo 'runc is not installed' >&2 && exit 1; }
bundle=$(mktemp -d -t turret-container-XXXXXX)
name=${bundle##*/}
trap 'runc --root "$bundle/state" delete --force "$name" 2>/dev/null || :; rm -rf "$bundle"' EXIT
trap 'exit 1' INT TERM
cd "$bundle"
mkdir -m 755 root
printf '%s\n' "$JOB" >root/job
chmod 644 root/job

# Without root, runc needs a user namespace, in which it maps root to the caller and no more.
user_namespace='' mappings=''
if [ "$(id -u)" != 0 ]; then
	user_namespace='{"type": "user"},'
	mappings="\"uidMappings\": [{\"containerID\": 0, \"hostID\": $(id -u), \"size\": 1}],
		\"gidMappings\": [{\"containerID\": 0, \"hostID\": $(id -g), \"size\": 1}],"
	uid=0
fi

cat >config.json <<END
{
	"ociVersion": "1.0.2",
	"root": {"path": "root", "readonly": true},
	"process": {
		"args": ["sh", "-e", "/job"],
		"cwd": "/home",
		"env": ["PATH=/opt/turret:/usr/bin:/bin", "HOME=/home", "LANG=C.UTF-8"],
		"user": {"uid": $uid, "gid": $uid},
		"capabilities": {}
	},
	"mounts": [
		$(image)
		{"destination": "/proc", "type": "proc", "source": "proc"},
		{"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
		{"destination": "/tmp", "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]},
		{"destination": "/home", "type": "tmpfs", "source": "tmpfs", "options": ["uid=$uid"]}
	],
	"linux": {
		$mappings
		"namespaces": [$user_namespace {"type": "mount"}, {"type": "pid"}, {"type": "network"},
			{"type": "ipc"}, {"type": "uts"}],
		"maskedPaths": ["/proc/kcore", "/proc/keys", "/proc/timer_list"],
		"readonlyPaths": ["/proc/sys", "/proc/irq", "/proc/bus", "/proc/sysrq-trigger"],
		"seccomp": {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [$(profile)]}
	}
}
END
runc --root "$bundle/state" run "$name" </dev/null
