#!/bin/sh
# For the scripts that pull images: a registry on the loopback, and a machine that stays as it is.
# shellcheck source=tests/e2e/oci/common.sh
. ./common.sh

for folder in /etc /opt; do
	mkdir /run$folder /run$folder-work
	mount -t overlay -o lowerdir=$folder,upperdir=/run$folder,workdir=/run$folder-work none $folder
done
# These may be links to elsewhere.
rm -rf /etc/resolv.conf /etc/docker /etc/containers
mkdir /etc/docker /etc/containers
: >/etc/resolv.conf
echo '{ "default": [{ "type": "insecureAcceptAnything" }] }' >/etc/containers/policy.json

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

# Daemons load modules and AppArmor profiles, and tune the kernel for the whole machine. Only the
# network's settings are the test's own.
protect_the_kernel() {
	mkdir /run/bin && ln -s /bin/true /run/bin/modprobe
	PATH=/run/bin:$PATH
	[ ! -d /sys/kernel/security ] || mount -t tmpfs none /sys/kernel/security
	mount --bind /proc/sys/net /proc/sys/net
	mount --rbind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
}
