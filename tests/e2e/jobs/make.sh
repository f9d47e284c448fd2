#!/bin/sh
# Parallel and recursive builds that share a job server, and rebuilds decided by file times.
set -eu

mkdir lib
for number in 1 2 3 4 5 6; do
	printf '#include "step.h"\nint f%d(void) { return %d * STEP; }\n' "$number" "$number" \
		>"lib/f$number.c"
done
echo '#define STEP 1' >lib/step.h
cat >main.c <<'EOF'
#include <stdio.h>
int f1(void), f2(void), f3(void), f4(void), f5(void), f6(void);
int main(void) { printf("sum %d\n", f1() + f2() + f3() + f4() + f5() + f6()); }
EOF
cat >lib/Makefile <<'EOF'
CFLAGS = -MMD
libf.a: $(patsubst %.c,%.o,$(wildcard *.c)) ; $(AR) rcs $@ $(sort $^)
-include $(wildcard *.d)
EOF
cat >Makefile <<'EOF'
MAKEFLAGS += --no-print-directory
main: main.o lib/libf.a
lib/libf.a: FORCE ; $(MAKE) -C lib
FORCE:
.DELETE_ON_ERROR:
broken: ; echo $(shell echo half) >$@; exit 3
EOF

# Sorted, as the order of parallel jobs varies. All is then aged, so that an edit is newer.
build() {
	make -j4 --output-sync >log
	sort log
	./main
	find . -exec touch -d '2020-01-01 00:00 UTC' {} +
}

build
build
touch lib/f3.c
build
echo '#define STEP 2' >lib/step.h
build
make broken 2>&1 || echo "make gives $?"
[ ! -e broken ]
echo 'done'
