#!/bin/sh
# Two writers and a reader share a WAL database; then a writer dies in mid-transaction.
set -eu

sql() {
	sqlite3 -bail -cmd '.timeout 60000' -cmd 'PRAGMA synchronous = NORMAL' "$@"
}

# Each transaction reads the counter that it writes, so a lock that fails loses an update.
write() {
	for _ in $(seq 300); do
		echo "BEGIN IMMEDIATE;
			INSERT INTO log SELECT value + 1, '$1', zeroblob(500) FROM counter;
			UPDATE counter SET value = value + 1;
			COMMIT;"
	done | sql data.db
}

sql data.db 'PRAGMA journal_mode = WAL;
	CREATE TABLE counter (value);
	CREATE TABLE log (id INTEGER PRIMARY KEY, writer, padding);
	INSERT INTO counter VALUES (0)'
write first &
first=$!
write second &
second=$!
for _ in $(seq 20); do
	sql data.db 'SELECT (SELECT count(*) FROM log) - value FROM counter'
done | uniq -c
wait "$first"
wait "$second"
sql data.db 'SELECT writer, count(*) FROM log GROUP BY writer; SELECT max(id) FROM log'

for mode in wal delete; do
	mkfifo commands answers
	sqlite3 data.db <commands >answers &
	exec 3>commands 4<answers
	echo "PRAGMA journal_mode = $mode; PRAGMA cache_size = 5;
		BEGIN IMMEDIATE; UPDATE log SET writer = 'lost'; SELECT 'holding';" >&3
	read -r reply <&4 && echo "$reply"
	read -r reply <&4 && echo "$reply"
	sqlite3 data.db 'BEGIN IMMEDIATE' 2>&1 || echo "a second writer gets $?"
	kill -KILL $!
	wait $! 2>/dev/null || echo "the writer ends with $?"
	exec 3>&- 4<&-
	rm commands answers
	sql data.db "SELECT count(*) FROM log WHERE writer = 'lost'; PRAGMA integrity_check"
done

sql data.db 'DELETE FROM log WHERE id % 2; VACUUM' '.backup copy.db'
sql copy.db 'PRAGMA mmap_size = 1000000; SELECT count(*), sum(id) FROM log'
ls
echo 'done'
