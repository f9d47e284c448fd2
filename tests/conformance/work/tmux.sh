#!/bin/sh -eu
# vim edits a file inside tmux, is resized, stopped and continued, and runs a filter.
export SHELL=/bin/sh

terminal() {
	tmux -S socket "$@"
}

await() {
	for _ in $(seq 300); do
		! terminal capture-pane -p | grep -q "$1" || return 0
		sleep 0.1
	done
	terminal capture-pane -p \; kill-server >&2
	return 1
}

printf 'pear\napple\n' >fruit
echo 'set laststatus=2 statusline=width\ %{&columns}' >settings
terminal -f /dev/null new-session -d -x 80 -y 24 'PS1="ready> " bash --norc'
await 'ready>'
terminal send-keys 'vim --clean -S settings fruit' Enter
await apple
terminal send-keys ofig Escape
await fig
terminal send-keys ':%!sort' Enter
await '3 lines filtered'
terminal resize-window -x 60 -y 20
await 'width 60'
terminal send-keys C-z
await Stopped
ls -A .fruit.swp
terminal send-keys fg Enter
await width
terminal send-keys :wq Enter
until [ ! -e .fruit.swp ]; do sleep 0.1; done
terminal kill-server
cat fruit
echo 'done'
