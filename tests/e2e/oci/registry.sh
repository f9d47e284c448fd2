#!/bin/sh
# For the scripts that pull images: a registry on the loopback, and an /etc of their own.
# shellcheck source=tests/e2e/oci/common.sh
. ./common.sh

mkdir /run/etc /run/etc-work
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work none /etc
: >/etc/resolv.conf

cat >registry.yml <<-END
	version: 0.1
	storage: { filesystem: { rootdirectory: /var/lib/registry } }
	http: { addr: "127.0.0.1:5000" }
END
docker-registry serve registry.yml >registry.log 2>&1 &
soon curl -f 127.0.0.1:5000/v2/

# usage: publish NAME:TAG
publish() {
	python3 image.py root "localhost/$1" published.tar
	skopeo copy -q --dest-tls-verify=false docker-archive:published.tar "docker://127.0.0.1:5000/$1"
}

# usage: add_program NAME SCRIPT
add_program() {
	printf '#!/bin/sh\n%s\n' "$2" >"root/bin/$1"
	chmod +x "root/bin/$1"
}

# Daemons tune the kernel for the whole machine. Only the network's settings are the test's own.
protect_the_kernel() {
	mount --bind /proc/sys/net /proc/sys/net
	mount --rbind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
}
