#!/bin/sh
# usage: containerd.sh PART
# shellcheck source=tests/e2e/oci/common.sh
. ./common.sh

{
	echo 'disabled_plugins = ["io.containerd.internal.v1.opt"]'
	cat containerd.toml - <<-END
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/test:1"
		restrict_oom_score_adj = true
		disable_apparmor = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/networks" }
		[plugins."io.containerd.grpc.v1.cri".containerd]
		default_runtime_name = "turret"
	END
} >own.toml
containerd --config own.toml >containerd.log 2>&1 &
soon test -S /run/containerd/containerd.sock
export CONTAINERD_NAMESPACE=k8s.io
python3 image.py root localhost/test:1 image.tar
ctr image import image.tar >/dev/null
run="ctr run --runc-binary turret-oci"

has_ended() {
	ctr task list | grep -q "^$1 .*STOPPED"
}

# usage: join_network NAME
join_network() {
	ip netns add "$1"
	python3 -c 'import json; c = json.load(open("networks/test.conflist"))
print(json.dumps({**c.pop("plugins")[0], **c}))' |
		CNI_COMMAND=ADD CNI_CONTAINERID=$1 CNI_NETNS=/run/netns/$1 CNI_IFNAME=eth0 \
			CNI_PATH=/usr/lib/cni /usr/lib/cni/bridge >/dev/null
}

# shellcheck disable=SC2086 # several words
tasks() {
	status_of $run --rm --mount "type=bind,src=$PWD/volume,dst=/volume,options=rbind" \
		localhost/test:1 first sh -c 'cat /proc/1/comm; echo kept >/volume/file; exit 7'
	cat volume/file
	$run --rm localhost/test:1 absent absent 2>&1 | grep -o 'executable file not found'
	on_terminal $run --rm -t localhost/test:1 asker sh -c "$ask"
	status_of $run --rm --memory-limit 67108864 localhost/test:1 hog sh -c "$hog" 2>&1 | tail -n 1

	join_network one && join_network two
	$run -d --with-ns network:/run/netns/one --log-uri "file://$PWD/log" localhost/test:1 server \
		sh -c "$serve"
	soon grep -q serving log
	$run --rm --with-ns network:/run/netns/two localhost/test:1 client wget -qO- 10.99.0.2:8080
	status_of ctr task exec --exec-id one server sh -c 'cat /tmp/index.html; exit 4'
	ctr task pause server && ctr task list | grep -o PAUSED && ctr task resume server
	ctr task kill server && soon has_ended server && cat log
	ctr task delete server 2>&1 | grep -o 'exit code [0-9]*'
	$run -d localhost/test:1 sleeper sleep 60
	ctr task kill -s KILL sleeper && soon has_ended sleeper
	ctr task delete sleeper 2>&1 | grep -o 'exit code [0-9]*'
}

pod() {
	python3 cri.py /run/containerd/containerd.sock localhost/test:1 "$serve" || cat containerd.log
}

"$1"
echo "left: $(turret-oci --root /run/containerd/runc/k8s.io list -q | wc -l)"
