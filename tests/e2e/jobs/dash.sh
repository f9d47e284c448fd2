#!/bin/dash
# Pipelines, background jobs, FIFOs and scripts that start scripts.
set -eu

factorial() {
	if [ "$1" -le 1 ]; then echo 1; else echo $(($1 * $(factorial $(($1 - 1))))); fi
}
factorial 15

seq 5000 | while read -r number; do echo $((number % 7)); done | sort | uniq -c

for worker in 1 2 3 4 5 6 7 8; do
	(for line in $(seq 50); do echo "$worker $line" >>shared; done) &
done
wait
sort shared | cksum

mkfifo queue
seq 3 >queue &
sed 's/^/from the FIFO: /' queue
wait $!

cat >inner <<'EOF'
#!/usr/bin/env dash
echo "$0 has $# arguments: $*; $GREETING"
exit 42
EOF
chmod +x inner
GREETING=hello ./inner 'a b' c || echo "status $?"
echo 'echo "no interpreter line"' >plain
chmod +x plain
./plain

{ echo out && echo err >&2; } 3>&1 1>&2 2>&3 | sed 's/^/swapped: /'
trap 'echo "caught TERM"' TERM
dash -c "kill -TERM $$"
dash -c 'kill -KILL $$' 2>/dev/null || echo "status $?"
echo 'done'
