#!/bin/sh
# The toolchain builds each kind of executable, and each then runs.
set -eu

cat >main.c <<'EOF'
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

int square(int);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread long mine;
static long total;
static sigjmp_buf recovery;

static void *work(void *unused)
{
	for (int i = 0; i < 1000; i++)
		mine += square(i);
	pthread_mutex_lock(&lock);
	total += mine;
	pthread_mutex_unlock(&lock);
	return unused;
}

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		return *argv[argc];
	printf("%s: total %ld, fault caught\n", argv[0], total);
}
EOF
echo 'int square(int x) { return x * x; }' >square.c

for kind in pie no-pie static static-pie; do
	gcc -O2 -fPIE -pthread "-$kind" -o "$kind" main.c square.c
	"./$kind"
done
gcc -O2 -pipe -flto -pthread -o lto main.c square.c
./lto
gcc -shared -fPIC -o libsquare.so square.c
gcc -pthread -o shared main.c -L. -lsquare -Wl,-rpath,\$ORIGIN
./shared
strip static
./static
cksum pie no-pie static static-pie shared libsquare.so

cat >plugin.c <<'EOF'
#include <dlfcn.h>
int main(void)
{
	int (*square)(int) = dlsym(dlopen("./libsquare.so", RTLD_NOW), "square");
	return square(7);
}
EOF
gcc -o plugin plugin.c
./plugin || echo "the plugin gives $?"

echo 'int main(void) { return missing; }' >wrong.c
gcc -c wrong.c 2>&1 || echo "gcc gives $?"
echo 'done'
