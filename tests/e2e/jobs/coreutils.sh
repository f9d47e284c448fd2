#!/bin/sh
# Files, links, modes and times, and the words in which errors are reported.
set -eu

fails() {
	if "$@" 2>&1; then exit 1; fi
}

mkdir -p a/b/c empty
seq 200000 >a/numbers
printf 'no newline' >'a/b/odd name é'
ln a/numbers a/hard
ln -s ../numbers a/b/soft
ln -s nowhere a/dangling
mkfifo a/fifo
chmod 640 a/numbers
install -D -m 755 /bin/true a/bin/true
a/bin/true
truncate -s 3M a/sparse
printf middle | dd of=a/sparse bs=1 seek=1500000 conv=notrunc,fsync status=none
find a -exec touch -h -d '2001-02-03 04:05:06.789 UTC' {} +

cp -a a copy
mv copy/b copy/moved
find copy ! -type d -print0 | sort -z | TZ=UTC xargs -0 stat -c '%N %F %a %h %s %y'
cmp a/sparse copy/sparse
readlink copy/moved/soft
realpath --relative-to=. copy/moved/soft
ls -RF copy

sort -rn -S 256K --parallel=2 -T . a/numbers | tee sorted | sha256sum
tac sorted | cmp - a/numbers
split -n 5 -d sorted piece
wc piece*
cat piece* | tail -n 2
tail -c 14 sorted | od -c
base64 a/sparse | base64 -d | md5sum
head -c 1000 /dev/urandom | wc -c
cut -c 1 sorted | sort | uniq -c | paste - - -
seq 100 | xargs -P 4 -n 5 echo | sort -n | cksum
temporary=$(mktemp)
cp sorted "$temporary"
mv "$temporary" back
cmp back sorted

timeout 0.1 sleep 100 || echo "timeout gives $?"
env -i ONLY=this env
nice -n 1 true
[ "$(id -u)" = "$(stat -c %u back)" ]
[ "$(nproc)" -ge 1 ]
df . >/dev/null
du -sb a/numbers a/sparse

fails mkdir a
fails rmdir a
fails cat a
fails cat a/dangling
fails cat a/numbers/below
fails mv a a/b
fails mv -T empty a
fails ln a folder-link
fails cp a/numbers a/hard
fails cp sorted /dev/full
ln -s loop loop
fails cat loop

rm -r a copy piece*
ls
echo 'done'
