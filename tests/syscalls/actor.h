/* tests/syscalls/actor.h - another thread, which acts while this one makes no call that a box's
 * sentry would see. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/harness/test.h"

static atomic_int turn;

static inline void *act(void *action)
{
	turn = 1;
	while (turn != 2)
		sched_yield();
	((void (*)(void))action)();
	turn = 3;
	while (turn != 4)
		sched_yield();
	return NULL;
}

static inline pthread_t start_actor(void (*action)(void))
{
	pthread_t thread;

	turn = 0;
	ck_assert_int_eq(pthread_create(&thread, NULL, act, action), 0);
	while (turn != 1)
		sched_yield();
	return thread;
}

static inline void let_act(void)
{
	turn = 2;
	while (turn != 3)
		sched_yield();
}

static inline void end_actor(pthread_t thread)
{
	turn = 4;
	pthread_join(thread, NULL);
}
