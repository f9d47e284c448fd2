#!/bin/sh
# The README's job and a download, inside the container. It prints what container.c expects.
set -e

[ "$(id -u)" != 0 ] || grep -qv 4294967295 /proc/self/uid_map
grep -E '^(CapPrm|CapBnd|Seccomp):' /proc/self/status
unshare --user true 2>/dev/null || echo 'no namespaces'
turret doctor --json | python3 -IS -c 'import json, sys
report = json.load(sys.stdin)
print(report["platform"], *(report["walls"][wall]["ok"] for wall in ("guest_calls", "sentry_calls")),
      "io_uring:", report["features"]["io_uring"]["ok"])'

mkdir project www
cd project
echo "const int letter = 'a';" >x.c
echo 'extern const int letter; int main(void) { return letter; }' >main.c
echo 'main: main.o x.o' >Makefile
cat >test_x.py <<END
import subprocess, unittest
class Letter(unittest.TestCase):
    def test_is_b(self):
        self.assertEqual(subprocess.call('./main'), ord('b'))
END
git config --global user.name Tester
git config --global user.email tester@example.org
git init -q -b main && git add . && git commit -qm start

turret run -- sh -c 'git checkout -b fix && sed -i s/a/b/ x.c && make -j2 && python3 -m unittest &&
	git commit -am fix' >&2
cat x.c
turret diff | grep -a '^[-+]const'
turret apply >&2
cat x.c
git fsck --no-dangling && git status -sb -uno && git log --format=%s

echo hello >../www/page
python3 -IS -m http.server --bind 127.0.0.1 --directory ../www 8080 >&2 &
until curl -so /dev/null 127.0.0.1:8080; do
	kill -0 $! && sleep 0.02 || exit
done
turret run --rm --allow a.test --resolve a.test:80=127.0.0.1:8080 -- \
	sh -c 'curl -sS a.test/page; curl -s 127.0.0.1:8080/page || echo "no other way"'
