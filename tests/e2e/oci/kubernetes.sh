#!/bin/sh
# A cluster of one node, which runs the shipped Job as it stands.
# shellcheck source=tests/e2e/oci/registry.sh
. ./registry.sh

node=10.98.0.1
export KUBECONFIG="$PWD/kubeconfig"

start_containerd() {
	cat containerd.toml - >own.toml <<-END
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		[plugins."io.containerd.grpc.v1.cri".registry.mirrors."registry.example.com"]
		endpoint = ["http://127.0.0.1:5000"]
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "registry.example.com/agent:latest"
		restrict_oom_score_adj = true
		disable_apparmor = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/networks" }
		[plugins."io.containerd.internal.v1.opt"]
		path = "/var/lib/opt"
	END
	containerd --config own.toml >containerd.log 2>&1 &
}

start_control_plane() {
	etcd --data-dir /var/lib/etcd >etcd.log 2>&1 &
	openssl genrsa -out accounts.key 2048 2>/dev/null
	echo made-up-token,admin,0,system:masters >tokens
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node \
		--service-cluster-ip-range 10.97.0.0/24 --token-auth-file tokens \
		--service-account-issuer test --service-account-key-file accounts.key \
		--service-account-signing-key-file accounts.key \
		--kubelet-preferred-address-types InternalIP >apiserver.log 2>&1 &
	{
		kubectl config set-cluster test --server https://$node:6443 --insecure-skip-tls-verify
		kubectl config set-credentials admin --token made-up-token
		kubectl config set-context test --cluster test --user admin
		kubectl config use-context test
	} >/dev/null
	soon kubectl get --raw /readyz
	kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false \
		--flex-volume-plugin-dir /var/lib/volume-plugins >controller.log 2>&1 &
	kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false >scheduler.log 2>&1 &
}

# It insists on these settings, and reads the kernel's log. Files stand in for both.
start_kubelet() {
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$(mktemp -p /run)
		echo "${setting#*=}" >"$file"
		mount --bind "$file" "/proc/sys/${setting%=*}"
	done
	mkfifo /run/kmsg && mount --bind /run/kmsg /dev/kmsg
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
		authorization: { mode: AlwaysAllow }
		evictionHard: { memory.available: 1Mi }
		failSwapOn: false
		makeIPTablesUtilChains: false
		oomScoreAdj: $(cat /proc/self/oom_score_adj)
		protectKernelDefaults: true
		volumePluginDir: /var/lib/volume-plugins
	END
	kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --hostname-override node \
		--node-ip $node >kubelet.log 2>&1 3<>/run/kmsg &
}

claim_volume() {
	chown 1000 volume
	kubectl apply -f - >/dev/null <<-END
		apiVersion: v1
		kind: PersistentVolume
		metadata: { name: project }
		spec: { accessModes: [ReadWriteOnce], capacity: { storage: 1Gi }, hostPath: { path: "$PWD/volume" } }
		---
		apiVersion: v1
		kind: PersistentVolumeClaim
		metadata: { name: project }
		spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } }, volumeName: project }
	END
}

has_said() {
	kubectl logs job/fix-the-tests | grep -q "$1"
}

is_empty() {
	[ -z "$(turret-oci --root /run/containerd/runc/k8s.io list -q)" ]
}

trap '[ $? = 0 ] || { kubectl get events; tail -n 8 ./*.log; }' EXIT
protect_the_kernel
ip link add node type bridge && ip address add $node/24 dev node && ip link set node up
# shellcheck disable=SC2016
add_program claude 'cat /proc/1/comm; id -u; echo "$3"
	case $ANTHROPIC_API_KEY in "" | *made-up*) echo wrong key ;; *) echo a placeholder ;; esac
	echo waiting; until [ -e go ]; do sleep 0.1; done; mv /tmp/word result'
publish agent:latest
start_containerd
start_control_plane
start_kubelet
claim_volume

kubectl apply -f runtime-class.yaml
# The comment in the Job's file has the command.
ANTHROPIC_API_KEY=a-made-up-key-for-the-test sh -c "$(sed -n 's/^# *\(kubectl .*\)/\1/p' agent-job.yaml)"
kubectl apply -f agent-job.yaml
soon has_said waiting
echo fixed | kubectl exec -i job/fix-the-tests -- sh -c 'cat >/tmp/word'
touch volume/go
kubectl wait --for condition=complete --timeout 60s job/fix-the-tests
kubectl logs job/fix-the-tests
cat volume/result
grep -lq claude /var/log/turret/*.jsonl && echo recorded
kubectl delete job fix-the-tests >/dev/null
soon is_empty
