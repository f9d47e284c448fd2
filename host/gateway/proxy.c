#include "host/gateway/proxy.h"

#include <errno.h>
#include <llhttp.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/report.h"

#define ANSWER_MAX_BYTES (64 * KIB)

struct tunnel {
	const struct proxy *proxy;
	struct target_text target;
	bool asked;
	size_t received;
	llhttp_t answer;
};

static struct proxy http = { .variable = "http_proxy" };
static struct proxy https = { .variable = "HTTPS_PROXY", .tunnels = true };
static const char *exceptions;

static void set_up(struct proxy *proxy, const struct text *setting)
{
	if (!setting->length || !url_parse(text_string(setting), &proxy->url))
		return;

	scoped_free char *basic = url_basic_credentials(&proxy->url);

	proxy->authorization =
		basic ? string_format("Proxy-Authorization: Basic %s\r\n", basic) : "";
}

void proxies_start(const struct network *network)
{
	set_up(&http, &network->http_proxy);
	set_up(&https, &network->https_proxy);
	exceptions = text_string(&network->no_proxy);
}

static bool exception_covers(const char *word, const struct target *target)
{
	struct rule rule;

	if (!strcmp(word, "*"))
		return true;
	if (!rule_parse(word + strspn(word, "*."), &rule) ||
	    (rule.port && rule.port != target->port))
		return false;
	if (!target->name[0])
		return !rule.name[0] && range_holds(&rule.range, &target->address);
	return !strcmp(target->name, rule.name) || name_is_under(target->name, rule.name);
}

bool no_proxy_covers(const char *list, const struct target *target)
{
	scoped_free char *copy = string_copy(list);

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t"));) {
		if (exception_covers(word, target))
			return true;
	}
	return false;
}

const struct proxy *proxy_for(const struct target *target)
{
	const struct proxy *proxy = target->port == 80 ? &http : &https;

	return proxy->authorization && !no_proxy_covers(exceptions, target) ? proxy : NULL;
}

static int pause_parser(llhttp_t *parser)
{
	return HPE_PAUSED;
}

struct tunnel *tunnel_new(const struct proxy *proxy, const struct target *target)
{
	static const llhttp_settings_t settings = { .on_headers_complete = pause_parser };
	struct tunnel *tunnel = alloc(struct tunnel);

	tunnel->proxy = proxy;
	tunnel->target = target_format(target);
	llhttp_init(&tunnel->answer, HTTP_RESPONSE, &settings);
	return tunnel;
}

static int fail(const struct tunnel *tunnel, int error, const char *what)
{
	notice("the proxy %s that %s names %s for %s",
	       target_format(&tunnel->proxy->url.target).text, tunnel->proxy->variable, what,
	       tunnel->target.text);
	return -error;
}

static int ask(struct tunnel *tunnel, int fd)
{
	scoped_text struct text request = { 0 };

	tunnel->asked = true;
	text_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", tunnel->target.text,
		    tunnel->target.text, tunnel->proxy->authorization);
	/* A new socket has room for this much. */
	if (send(fd, request.bytes, request.length, MSG_NOSIGNAL) != (ssize_t)request.length)
		return fail(tunnel, ECONNREFUSED, "took no request");
	return -EAGAIN;
}

static int conclude(const struct tunnel *tunnel)
{
	int status = tunnel->answer.status_code;

	if (status / 100 == 2)
		return 0;

	scoped_free char *what = string_format("answered with status %d", status);

	return fail(tunnel, status / 100 == 4 ? EACCES : ECONNREFUSED, what);
}

int tunnel_advance(struct tunnel *tunnel, int fd)
{
	if (!tunnel->asked)
		return ask(tunnel, fd);

	/* Only a peek, as a server that speaks first may follow in the same packet. */
	char bytes[4 * KIB];
	ssize_t length = recv(fd, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);

	if (length < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (length <= 0)
		return fail(tunnel, ECONNREFUSED, "gave no answer");

	llhttp_errno_t state = llhttp_execute(&tunnel->answer, bytes, length);

	if (state == HPE_PAUSED)
		length = llhttp_get_error_pos(&tunnel->answer) - bytes;
	tunnel->received += length;
	if ((state && state != HPE_PAUSED) || tunnel->received > ANSWER_MAX_BYTES ||
	    recv(fd, bytes, length, MSG_DONTWAIT) != length)
		return fail(tunnel, ECONNREFUSED, "gave an answer that is not HTTP");
	return state == HPE_PAUSED ? conclude(tunnel) : -EAGAIN;
}

void tunnel_free(struct tunnel *tunnel)
{
	free(tunnel);
}
