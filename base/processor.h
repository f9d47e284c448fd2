/* base/processor.h - where a process of Turret's own begins to run. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the caller has a processor for each thread of the host's that wants to run just now. */
bool processors_suffice(void);

/* For a child that is to start up while the caller goes on. Linux often queues it behind the caller
 * though another processor is idle, in a virtual machine above all. This moves it to another, and
 * leaves it free to run wherever the caller may. On a busy host that costs more than it gains. */
void start_elsewhere(pid_t child);
