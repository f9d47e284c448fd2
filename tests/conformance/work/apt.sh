#!/bin/sh -eu
# As root in a box: dpkg and apt-get install packages that add a user and a set-uid program.
export PATH="$PATH:/usr/sbin:/sbin"

# usage: package NAME [DEPENDENCY]
package() {
	mkdir -p "$1/DEBIAN" "$1/usr/bin" "$1/etc"
	printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: Ada <ada@example.org>\n' "$1" \
		>"$1/DEBIAN/control"
	printf 'Description: for a test\n%s' "${2:+Depends: $2
}" >>"$1/DEBIAN/control"
	echo setting >"$1/etc/$1.conf"
	echo "/etc/$1.conf" >"$1/DEBIAN/conffiles"
	install -m 4755 /usr/bin/id "$1/usr/bin/$1"
	printf '#!/bin/sh\nuseradd --system %s\nldconfig\n' "$1" >"$1/DEBIAN/postinst"
	chmod +x "$1/DEBIAN/postinst"
	dpkg-deb --build "$1" /tmp/repository >&2
}

mkdir /tmp/repository
package turret-alone
package turret-library
package turret-program turret-library
dpkg -i /tmp/repository/turret-alone_1_all.deb >&2
[ "$(su -s /bin/sh turret-alone -c 'id -un; turret-alone -un' | xargs)" = 'turret-alone root' ]

(cd /tmp/repository && dpkg-scanpackages . >Packages)
rm -rf /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] copy:/tmp/repository ./' >/etc/apt/sources.list
apt-get update >&2
apt-get install --yes turret-program >&2
[ "$(dpkg-query -W -f '${db:Status-Status}' turret-library)" = installed ]
dpkg --verify turret-program
apt-get purge --yes turret-program >&2
[ ! -e /usr/bin/turret-program ]
[ ! -e /etc/turret-program.conf ]
echo 'done'
