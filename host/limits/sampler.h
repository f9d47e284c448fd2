/* host/limits/sampler.h - holds a box to the limits that no cgroup does, by looking at it.
 * It looks the more often the nearer the box is to one, and not at all while the box is idle. */
#pragma once

#include "base/limits.h"
#include "host/limits/alarm.h"

enum hold { HOLD_NOTHING, HOLD_GUESTS, HOLD_ALL };

struct sampler {
	/* The caller's to fill in. Each limit may be UNLIMITED. */
	uint64_t memory, disk, cpus;
	int store_fd, channel_fd;
	/* Told of each process that is killed, and when nothing but the box's end will do. */
	void (*reached)(enum limit limit, bool fatal);

	nanos due; /* of the next sampler_look(); NEVER while it sleeps */
	struct usage usage;
	struct alarm alarm;
	enum hold hold;
	bool blind; /* the host's /proc does not list the guests */

	nanos credit;	      /* processor time that the box may still use, or owes */
	bool stopped;	      /* to pay that off */
	uint64_t disk_before; /* what its files took at the start */
};

void sampler_start(struct sampler *sampler, pid_t sentry);
void sampler_look(struct sampler *sampler);
/* For the alarm, and for MESSAGE_BORN. */
void sampler_wake(struct sampler *sampler);
/* HOLD_GUESTS follows HOLD_ALL only. */
void sampler_hold(struct sampler *sampler, enum hold hold);
/* Lets the box run at full speed from now on. */
void sampler_release_cpus(struct sampler *sampler);
void sampler_free(struct sampler *sampler);
