/* syscalls/main.c - turret-sentry. */
#include "sentry/boot.h"
#include "syscalls/syscalls.h"

/* A static glibc asks /proc where the program lies, for the sake of dlopen(). -1 is its "unknown". */
const char *_dl_get_origin(void); /* NOLINT(*reserved-identifier,cert-dcl*) */
const char *_dl_get_origin(void)  /* NOLINT(*reserved-identifier,cert-dcl*) */
{
	return (const char *)-1;
}

int main(void)
{
	sentry_await_boot();
	sentry_main(&syscall_table);
}
