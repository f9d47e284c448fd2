#!/bin/sh -eu
# As root in a box: git clones and pushes over ssh, to a server there and a user made for it.
export PATH="$PATH:/usr/sbin:/sbin"
useradd --create-home --password '*' keeper
ssh-keygen -q -t ed25519 -N '' -f key
install -D -o keeper -m 600 key.pub ~keeper/.ssh/authorized_keys
dropbearkey -t ed25519 -f host-key >&2
dropbear -E -r host-key -p 127.0.0.1:22
echo "Host *
	IdentityFile $PWD/key
	UserKnownHostsFile $PWD/known
	StrictHostKeyChecking accept-new
	BatchMode yes" >config
export GIT_SSH_COMMAND="ssh -F $PWD/config"

$GIT_SSH_COMMAND keeper@localhost git init -q --bare -b main repo.git
git init -q -b main first
seq 100000 >first/numbers
git -C first add .
git -C first -c user.name=Ada -c user.email=ada@example.org commit -qm numbers
git -C first push -q keeper@localhost:repo.git main
$GIT_SSH_COMMAND keeper@localhost git -C repo.git gc -q
git clone -q keeper@localhost:repo.git second
git -C second worktree add -q ../third
cmp first/numbers third/numbers
$GIT_SSH_COMMAND -tt keeper@localhost 'tty | xargs stat -c %U' | grep -q '^keeper'
echo 'done'
