#!/bin/sh
# usage: docker.sh PART
# shellcheck source=tests/e2e/oci/registry.sh
. ./registry.sh

protect_the_kernel
add_program npm 'echo "npm $*"'
publish library/node:22

sed "s|/usr/bin/turret-oci|$(command -v turret-oci)|" daemon.json >/etc/docker/daemon.json
dockerd --registry-mirror http://127.0.0.1:5000 --bridge none --iptables=false \
	--default-ulimit nofile=1024:1024 >dockerd.log 2>&1 &
soon docker info
docker pull -q node:22 >/dev/null

archives() {
	cat >/etc/containers/registries.conf <<-END
		[[registry]]
		location = "docker.io"
		mirror = [{ location = "127.0.0.1:5000", insecure = true }]
	END
	mkdir project && cd project
	docker save -o node.tar node:22
	turret run --image node.tar --box node -- npm test
	rm node.tar
	skopeo copy docker://node:22 oci-archive:node.tar >/dev/null
	turret run --image node.tar --box copied -- npm test
}

# Before Docker 23 the default profile refuses process_vm_readv, and Turret has to say so.
boxes() {
	set -- --rm --network none --user 4321 -e HOME=/tmp -v /usr:/usr:ro -v /lib:/lib:ro \
		-v /lib64:/lib64:ro -v "$(dirname "$(command -v turret)"):/opt:ro" -w /usr/share \
		node:22 /opt/turret run --rm -- /usr/bin/sh -c '/usr/bin/cat /proc/1/comm; exit 3'
	if [ "$(docker version -f '{{.Server.Version}}' | cut -d . -f 1)" -lt 23 ]; then
		status_of docker run --cap-drop all "$@" 2>err | grep -qx 'status 125'
		grep -q 'cap-add SYS_PTRACE' err
		set -- --cap-add SYS_PTRACE "$@"
	fi
	status_of docker run --cap-drop all "$@"
}

run() {
	docker run --runtime turret "$@"
}

has_said() {
	docker logs "$1" | grep -q "$2"
}

containers() {
	echo in | status_of run -i --name first --hostname box -v "$PWD/volume:/volume" node:22 \
		sh -c 'cat; hostname; cat /proc/1/comm; echo kept >/volume/file; echo new >/new; exit 7'
	cat volume/file
	docker commit first second >/dev/null
	run --rm second cat /new
	status_of run --rm node:22 absent 2>/dev/null
	on_terminal docker run --runtime turret --rm -it node:22 sh -c "$ask"
	status_of run --rm --memory 64m node:22 sh -c "$hog" 2>&1 | tail -n 1

	docker network create --subnet 10.99.0.0/24 test >/dev/null
	run -d --name server --network test --ip 10.99.0.7 -p 9000:8080 node:22 sh -c "$serve" >/dev/null
	soon has_said server serving
	run --rm --network test node:22 wget -qO- 10.99.0.7:8080
	run --rm --network test node:22 wget -qO- server:8080
	curl -sS 127.0.0.1:9000
	echo copied >copied && docker cp copied server:/tmp/copied
	status_of docker exec -u 5:6 server sh -c 'cat /tmp/copied; id -u; exit 4'
	docker pause server && docker unpause server
	docker stop server && docker wait server && docker logs server
	docker rm server first >/dev/null
	echo "left: $(turret-oci --root /run/docker/runtime-runc/moby list -q | wc -l)"
}

"$1"
