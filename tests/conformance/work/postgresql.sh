#!/bin/sh -eu
# PostgreSQL serves pgbench and a parallel query, and keeps its commits through a crash.
PATH=$(find /usr/lib/postgresql -name bin | sort -V | tail -n 1):$PATH
export PGDATA="$PWD/data" PGHOST="$PWD" PGDATABASE=postgres
initdb --no-sync >&2
echo "listen_addresses = ''
unix_socket_directories = '$PWD'
min_parallel_table_scan_size = 0
parallel_setup_cost = 0" >>data/postgresql.conf
trap 'pg_ctl stop --mode immediate >&2 || true' EXIT
pg_ctl start --log log >&2
pgbench --initialize --quiet
pgbench --client 4 --jobs 2 --transactions 100 | grep 'actually processed'
psql -Atc 'explain analyze select count(*) from pgbench_accounts where bid > 0' | grep -o 'Workers Launched.*'
pg_ctl restart --mode immediate --log log >&2
grep -c 'automatic recovery' log
psql -Atc 'select count(*), sum(delta) = (select sum(abalance) from pgbench_accounts) from pgbench_history'
pg_dump | grep -c '^CREATE TABLE'
pg_ctl stop
echo 'done'
