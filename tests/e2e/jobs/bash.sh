#!/bin/bash
# Redirections, substitutions, coprocesses, jobs, traps and limits.
set -eu

mkdir -p src/{a,b}/{x,y}
for name in src/{a,b}/{x,y}/{1..3}.txt; do echo "$name" >"$name"; done
shopt -s globstar
files=(src/**/*.txt)
echo "${#files[@]} files, the last is ${files[-1]}"

diff <(cat src/a/x/*) <(cat src/b/x/*) || echo "diff gives $?"
tr '[:lower:]' '[:upper:]' <<<"a here string"
wc -c <<EOF
$(seq 30000)
EOF
mapfile -t lines < <(seq 5 | tac)
echo "${lines[*]}"
echo "through /dev/stdin" | sed s/through/from/ /dev/stdin

exec {log}<>log
printf 'one\ntwo\n' >&"$log"
exec {log}>&-
echo three >>log
cat log
(set -o noclobber && echo four >log) 2>/dev/null || echo "noclobber holds"

coproc doubler { while read -r number; do echo $((number * 2)); done; }
for number in 1 20 300; do
	echo "$number" >&"${doubler[1]}"
	read -r answer <&"${doubler[0]}"
	echo "twice $number is $answer"
done
input=${doubler[1]}
exec {input}>&-
wait

yes | head -n 2
echo "pipe status ${PIPESTATUS[*]}"
mkfifo silent
read -r -t 0.05 <>silent || echo "read times out with $?"

trap 'echo "caught USR1"' USR1
kill -USR1 $$
sleep 100 &
kill -STOP $!
kill -CONT $!
kill -KILL $!
wait $! 2>/dev/null || echo "sleep ends with $?"
(exit 3) &
wait $! || echo "the subshell ends with $?"
(trap 'echo "exit trap"' EXIT && true)

(ulimit -n 20 && ulimit -n && umask 077 && touch private && stat -c %a private)
ln -s src/a/x link
(cd link && basename "$PWD" && cd -P . && basename "$PWD")
./log 2>/dev/null || echo "not executable: $?"
./absent 2>/dev/null || echo "not found: $?"
echo 'done'
