#!/bin/sh
# usage: podman.sh PART
# shellcheck source=tests/e2e/oci/common.sh
. ./common.sh

{
	sed "s|\"/usr/bin/turret-oci\"|\"$(command -v turret-oci)\"|
	s|^\[engine\]|&\nruntime = 'turret'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'|" \
		containers.conf
	cat <<-END
		[containers]
		default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
		log_driver = "k8s-file"
		netns = "none"
		env = ["PATH=/bin"]
		[network]
		network_backend = "cni"
		network_config_dir = "$PWD/networks"
	END
} >own.conf
printf '[storage]\ndriver = "overlay"\nrunroot = "/run/s"\ngraphroot = "/var/lib/s"\n' >storage.conf
export CONTAINERS_CONF="$PWD/own.conf" CONTAINERS_STORAGE_CONF="$PWD/storage.conf"
tar -C root -cf root.tar .
podman import -q root.tar localhost/test >/dev/null

run() {
	podman run --pull never "$@"
}

has_said() {
	podman logs "$1" | grep -q "$2"
}

commands() {
	echo in | status_of run -i --name first --hostname box -v "$PWD/volume:/volume" test \
		sh -c 'cat; hostname; cat /proc/1/comm; echo kept >/volume/file; echo new >/new; exit 7'
	cat volume/file
	podman commit -q first localhost/second >/dev/null
	run second cat /new
	status_of run test absent 2>/dev/null
	status_of run test /etc/passwd 2>/dev/null
	on_terminal podman run -it test sh -c "$ask"
	status_of run --memory 64m test sh -c "$hog" 2>&1 | tail -n 1
	run --annotation turret.policy=--allow-none test true 2>&1 | grep -o 'trust-annotations'
	podman --runtime-flag trust-annotations run --annotation 'turret.policy=--secret KEY@a.test' \
		-e KEY=the-value-of-the-key test sh -c 'env | grep ^KEY= | grep -vc the-value'
}

server() {
	run -d --name server --network test --ip 10.99.0.7 -p 9000:8080 test sh -c "$serve" >/dev/null
	soon has_said server serving
	run --network test test wget -qO- 10.99.0.7:8080
	curl -sS 10.99.0.1:9000
	echo copied >copied && podman cp copied server:/tmp/copied
	status_of podman exec -u 5:6 server sh -c 'cat /tmp/copied; id -u; exit 4'
	status_of podman exec server absent 2>/dev/null
	on_terminal podman exec -it server sh -c "$ask"
	podman pause server && podman inspect -f '{{.State.Status}}' server
	podman unpause server
	podman stop server && podman wait server && podman logs server
	run -d --name sleeper test sleep 60 >/dev/null
	podman kill sleeper && podman wait sleeper
	podman rm server sleeper >/dev/null
	echo "left: $(turret-oci list -q | wc -l)"
}

"$1"
