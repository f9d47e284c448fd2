#!/bin/sh -eu
# ripgrep searches the system's headers and a tree of its own: in parallel, mapped, and compressed.
rg --count-matches --follow 'struct \w+ \{' /usr/include/linux | sort | cksum
git init -q .
mkdir -p kept/deep ignored
echo ignored >.gitignore
for number in $(seq 200); do seq "$number" 1000 >"kept/deep/$number"; done
echo 150 >ignored/file
seq 500000 >large
gzip -k large
rg --files-with-matches '^150$' . | wc -l
rg --mmap --line-number '^49999[89]$' large
rg --search-zip --count '7777' large.gz
rg absent kept || echo "nothing gives $?"
echo 'done'
