#!/bin/sh
# What the engines' scripts share. The current folder has root/, with BusyBox in it.
set -eu
exec 2>&1

# usage: soon COMMAND...
soon() {
	for _ in $(seq 400); do
		! "$@" >/dev/null 2>&1 || return 0
		sleep 0.05
	done
	echo "never came true: $*" && "$@"
}

# usage: status_of COMMAND...
status_of() {
	"$@" && echo 'status 0' || echo "status $?"
}

# usage: on_terminal COMMAND...
on_terminal() {
	python3 -c 'import os, pty, sys
pid, fd = pty.fork()
if not pid:
    os.execvp(sys.argv[1], sys.argv[1:])
said = b""
try:
    while b"ready" not in said:
        said += os.read(fd, 99)
    os.write(fd, b"typed\n")
    while True:
        said += os.read(fd, 99)
except OSError:
    print([word for word in said.decode().split() if word.startswith(("/dev/", "got"))])' "$@"
}

mkdir -p networks volume
cat >networks/test.conflist <<-END
	{ "cniVersion": "0.4.0", "name": "test", "plugins": [{
	  "type": "bridge", "bridge": "test0", "isGateway": true,
	  "ipam": { "type": "host-local", "ranges": [[{ "subnet": "10.99.0.0/24" }]] } }, {
	  "type": "portmap", "capabilities": { "portMappings": true } }] }
END

# The commands that each engine is to run.
# shellcheck disable=SC2016,SC2034
{
	ask='tty; echo ready; read -r word; echo got-$word'
	serve='trap "echo stopping; exit 3" TERM; echo hello >/tmp/index.html
		httpd -p 8080 -h /tmp; echo serving; sleep 60 & wait'
	# The kernel may go on to kill the sentry, of which Turret tells. The status is the same.
	hog='dd if=/dev/zero of=/dev/null bs=200M count=1'
}
