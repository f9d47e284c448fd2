/* syscalls/main.c - turret-sentry. */
#include "sentry/boot.h"
#include "syscalls/syscalls.h"

int main(void)
{
	sentry_await_boot();
	sentry_main(&syscall_table);
}
