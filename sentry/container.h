/* sentry/container.h - what a sentry does otherwise in an OCI container; see base/container.h. */
#pragma once

#include "base/boot.h"
#include "base/message.h"
#include "sentry/task.h"

/* In place of mounts_build(). */
struct fs_context *container_mounts_build(const struct boot *boot);
/* Gives a new task its capabilities and resource limits. */
void container_grant(struct task *t, const struct boot_rights *rights);
/* Tells the host side whether the first command can run, and waits until it is to. */
void container_await_start(const struct message *outcome);
/* A command joins, and must see what the engine has just put into the root. */
void container_forget_names(void);
