/* host/network/url.h - the http and https URLs that name proxies and package mirrors. */
#pragma once

#include "host/network/address.h"

struct url {
	bool https;
	struct target target;  /* with the scheme's port if the URL names none */
	char *user, *password; /* decoded; each NULL if absent */
	char *path;	       /* from its first slash on, or "" */
};

/* No scheme stands for http, as in a proxy variable. */
bool url_parse(const char *text, struct url *url);
void url_free(struct url *url);
#define scoped_url scoped(url_free)

/* The caller frees what these two return. The first leaves out the user and the password. */
char *url_format(const struct url *url);
/* What follows "Basic " in a header, or NULL if the URL has no user. */
char *url_basic_credentials(const struct url *url);
