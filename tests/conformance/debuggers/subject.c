/* The program that debuggers and sanitizers are tried on. Its argument says what it does. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;
static volatile int released, watched;
static char *volatile block;

static int square(int side)
{
	int area = side * side;

	return area;
}

static int sum_of_squares(int count)
{
	int sum = 0;

	for (int side = 1; side <= count; side++)
		sum += square(side);
	return sum;
}

static void *worker(void *unused)
{
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return unused;
}

static void all_started(void)
{
}

static void run_threads(void (*meanwhile)(void))
{
	pthread_t threads[2];

	pthread_barrier_init(&meeting, NULL, 3);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	pthread_barrier_wait(&meeting);
	meanwhile();
	pthread_barrier_wait(&meeting);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

/* Until a debugger sets `released`, or the file "go" appears. */
static void await_release(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
	if (!freopen("ready", "w", stderr))
		exit(1);
	while (!released && access("go", F_OK))
		usleep(10000);
}

static void lose_block(void)
{
	for (int i = 0; i < 10; i++)
		block = malloc(77);
	block = NULL;
}

static void leak_and_exit(void)
{
	lose_block();
	exit(0);
}

static void overflow(void)
{
	block = malloc(8);
	block[8] = 1;
}

static void run_child(void)
{
	if (!fork())
		_exit(execl("/bin/echo", "echo", "from the child", NULL));
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "threads"))
		run_threads(all_started);
	if (!strcmp(mode, "wait"))
		run_threads(await_release);
	if (!strcmp(mode, "leak"))
		run_threads(leak_and_exit);
	if (!strcmp(mode, "overflow"))
		overflow();
	if (!strcmp(mode, "fork"))
		run_child();
	watched = sum_of_squares(3);
	printf("sum %d\n", watched);
	return 0;
}
