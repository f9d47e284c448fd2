#!/bin/sh -eu
# ps, top, pgrep, lsof, free and df tell of a process, the memory and the disk.
cp /bin/sleep napper
nice -n 19 ./napper 300 3<job >/dev/null 2>&1 &
pid=$!
trap 'kill -9 $pid' EXIT
until [ "$(ps -o state=,comm= -p $pid | xargs)" = 'S napper' ]; do sleep 0.1; done
ps -o nlwp=,ni=,args= -p $pid
[ "$(ps -o ppid= -p $pid)" -eq $$ ]
[ "$(ps -o rss= -p $pid)" -gt 100 ]
[ "$(ps -o etimes= -p $pid)" -lt 60 ]
ps aux | awk -v pid=$pid '$2 == pid { print $11, $12 }'
[ "$(pgrep -P $$ -x napper)" = $pid ]
pmap $pid | grep -c 'stack'
lsof -a -p $pid -d 1,3 | awk 'NR > 1 { print $4, $5 }'
kill -STOP $pid
until [ "$(ps -o state= -p $pid)" = T ]; do sleep 0.1; done
top -b -n 1 -p $pid | awk '/^Tasks/ { print } /napper/ { print $4, $8, $12 }'
free -m | awk '/^Mem/ { print ($2 > 0), ($3 < $2), ($7 > 0) }'
df -P . /dev/shm | awk 'NR > 1 { print ($2 > 0), ($4 <= $2) }'
df >/dev/null
uptime | grep -c 'load average'
vmstat 1 1 | wc -l
echo 'done'
