/* host/box/account.h - the host's /etc/passwd, read directly: a static program has no NSS. */
#pragma once

#include <sys/types.h>

struct account {
	const char *name, *home;
	uid_t uid;
	gid_t gid;
};

/* NULL if the file has no such line. The result lives as long as the process. */
const struct account *account_find(uid_t uid);
const struct account *account_find_name(const char *name);
/* From now on these answer from another system's file, and their earlier results are gone. */
void account_use_file(const char *content);
/* The whole file. */
const char *account_file(void);
