#!/bin/sh
# A tree with every common kind of entry survives packing and unpacking.
set -eu
export TZ=UTC

long=tree/$(printf '%0120d/%0120d' 1 2)
mkdir -p tree/empty tree/read-only "$long"
for number in $(seq 200); do seq "$number" >"tree/file$number"; done
seq 400000 >tree/large
echo deep >"$long/file"
echo kept >tree/read-only/file
ln tree/file1 tree/hard
ln -s file2 tree/soft
ln -s /nowhere/at/all tree/absolute
mkfifo tree/fifo
truncate -s 2M tree/sparse
echo end >>tree/sparse
chmod 751 tree/file3
chmod 555 tree/read-only
find tree -exec touch -h -d '2010-11-12 13:14:15' {} +

pack() {
	tar -c --sort=name --owner=0 --group=0 --numeric-owner "$@"
}

pack -f tree.tar tree
cksum tree.tar
tar -tvf tree.tar | grep -v 'tree/file[0-9]*$'

mkdir unpacked piped
tar -czSf tree.tar.gz tree
tar -xpzf tree.tar.gz -C unpacked
tar -dzf tree.tar.gz -C unpacked
pack -C unpacked tree | cmp - tree.tar
tar -c tree | tar -xp -C piped
pack -C piped tree | cmp - tree.tar

echo changed >piped/tree/file9
tar -dzf tree.tar.gz -C piped || echo "tar gives $?"
tar -rf tree.tar -C piped tree/file9
tar -xOf tree.tar tree/file9

# A folder that exists outside the workspace too.
pack -C /usr/include linux | cksum
echo 'done'
