#!/bin/sh -eu
# A static musl program, whose C library makes its calls in other ways than glibc.
cat >main.c <<'EOF'
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sem_t ticked;

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
}

static void tick(union sigval value)
{
	sem_post(&ticked);
}

int main(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick };
	struct addrinfo *found;
	pthread_t thread;
	timer_t timer;
	void *result;
	int status;

	pthread_create(&thread, NULL, wait_for_ever, NULL);
	printf("every thread takes the uid: %d\n", setuid(getuid()));
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("cancelled: %d\n", result == PTHREAD_CANCELED);

	sem_init(&ticked, 0, 0);
	timer_create(CLOCK_MONOTONIC, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL);
	printf("ticked: %d\n", sem_wait(&ticked));

	posix_spawnp(&(pid_t){ 0 }, "false", NULL, NULL, (char *[]){ "false", NULL }, NULL);
	wait(&status);
	printf("child: %d, lookup: %d\n", WEXITSTATUS(status), getaddrinfo("localhost", "80", NULL, &found));
}
EOF
musl-gcc -O2 -static -o static main.c
./static
echo 'done'
