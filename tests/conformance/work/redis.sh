#!/bin/sh -eu
# Redis serves a benchmark, saves in a forked child, feeds a replica, and reads its log after kill -9.
ask() {
	redis-cli -s socket "$@"
}

await() {
	until redis-cli -s "$1" info 2>/dev/null | grep -q "$2"; do sleep 0.1; done
}

serve() {
	redis-server --bind 127.0.0.1 --port 16379 --unixsocket socket --appendonly yes \
		--appendfsync always --repl-diskless-sync-delay 0 >&2 &
	server=$!
	await socket '^loading:0'
}

serve
redis-benchmark -s socket -q -n 5000 -c 20 -P 10 -t incr,lpush >&2
ask bgsave
await socket rdb_bgsave_in_progress:0
redis-check-rdb dump.rdb | grep -o 'RDB looks OK'
redis-server --port 0 --unixsocket replica --dbfilename replica.rdb --replicaof 127.0.0.1 16379 >&2 &
await replica master_link_status:up
redis-cli -s replica llen mylist
redis-cli -s replica shutdown nosave
kill -9 "$server"
wait
serve
ask get counter:__rand_int__
ask shutdown
wait
echo 'done'
