#include "host/network/options.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/network/presets/presets.h"
#include "host/network/url.h"

#define CA_FILE_MAX_BYTES (16 * MIB)

static no_return void reject_rule(const struct options *parser, const char *option)
{
	scoped_url struct url url = { 0 };

	if (strstr(parser->value, "://") && url_parse(parser->value, &url))
		usage_error(parser->command, "--%s takes a host, not a URL: write --%s %s", option,
			    option, target_format(&url.target).text);
	if (!strcmp(parser->value, "*") && !strcmp(option, "allow"))
		usage_error(parser->command, "--allow-all opens every public address");
	usage_error(parser->command,
		    "--%s takes one NAME, *.NAME, ADDRESS or ADDRESS/BITS, with an optional :PORT, "
		    "not '%s'",
		    option, shown(parser->value));
}

static void take_rule(struct network *network, const struct options *parser, bool deny)
{
	struct rule rule;

	if (!deny && parser->value[0] == '@') {
		if (!preset_find(parser->value))
			usage_error(parser->command, "there is no preset %s, only " PRESET_NAMES,
				    shown(parser->value));
		network->presets |= preset_find(parser->value);
		return;
	}
	/* After a forgotten value, the next option would pass for a name. */
	if (parser->value[0] == '-' || !rule_parse(parser->value, &rule))
		reject_rule(parser, deny ? "deny" : "allow");
	if (!deny && !strcmp(rule.name, "localhost"))
		notice("localhost is the box's own; --host-port PORT shows a port of the host's");
	rule.deny = deny;
	network_add_rule(network, &rule);
}

static void take_route(struct network *network, const struct options *parser)
{
	scoped_free char *from = string_copy(parser->value);
	char *to = from;
	struct route route;

	strsep(&to, "=");
	if (!to || !target_parse(from, &route.from) || !route.from.port ||
	    !target_parse(to, &route.to) || !route.to.port || route.to.name[0])
		usage_error(parser->command, "--resolve takes HOST:PORT=ADDRESS:PORT, not '%s'",
			    shown(parser->value));
	network->routes = alloc_array(network->routes, network->route_count + 1, sizeof(route));
	network->routes[network->route_count++] = route;
}

/* Whether it is base64 of one whole DER sequence. OpenSSL drops a bundle for one bad entry. */
static bool is_intact(const char *body, const char *end)
{
	scoped_text struct text digits = { 0 }, der = { 0 };

	for (; body < end; body++) {
		if (!isspace((unsigned char)*body))
			text_add(&digits, body, 1);
	}
	if (!base64_decode(&der, text_string(&digits)) || der.length < 4)
		return false;

	const uint8_t *head = (const uint8_t *)der.bytes;

	/* Its length takes one byte or two. */
	return head[0] == 0x30 &&
	       ((head[1] == 0x81 && der.length == 3U + head[2]) ||
		(head[1] == 0x82 && der.length == 4U + (head[2] << 8 | head[3])));
}

static void take_authorities(struct network *network, const char *path)
{
	scoped_text struct text pem = { 0 };
	int error = file_read_whole(AT_FDCWD, path, CA_FILE_MAX_BYTES, &pem);
	size_t before = network->upstream_ca.length;

	if (error)
		die("--upstream-ca '%s': %s", shown(path), strerror(-error));
	/* Only the certificates: a box gets to see these, and the file may hold a key too. */
	for (const char *next = text_string(&pem);
	     (next = strstr(next, "-----BEGIN CERTIFICATE"));) {
		const char *end = strstr(next, "-----END CERTIFICATE-----");

		if (!end || memmem(next + 1, end - next, "-----BEGIN", strlen("-----BEGIN")))
			die("--upstream-ca '%s': a certificate in it is cut short", shown(path));
		if (!is_intact(next + strlen("-----BEGIN CERTIFICATE-----"), end))
			die("--upstream-ca '%s': a certificate in it is damaged", shown(path));
		end += strlen("-----END CERTIFICATE-----");
		text_printf(&network->upstream_ca, "%.*s\n", (int)(end - next), next);
		next = end;
	}
	if (network->upstream_ca.length == before)
		die("--upstream-ca '%s': no PEM certificate in it; 'openssl x509 -inform der' "
		    "converts a binary one",
		    shown(path));
}

static void take_published(struct network *network, const struct options *parser)
{
	struct published_port port;

	if (!published_port_parse(parser->value, &port))
		usage_error(parser->command,
			    "--publish takes HOSTPORT:BOXPORT, each from 1 to 65535, not '%s'",
			    shown(parser->value));
	network->published =
		alloc_array(network->published, network->published_count + 1, sizeof(port));
	network->published[network->published_count++] = port;
}

static void take_host_port(struct network *network, const struct options *parser)
{
	uint16_t port;

	if (!port_parse(parser->value, &port))
		usage_error(parser->command, "--host-port takes a port from 1 to 65535, not '%s'",
			    shown(parser->value));
	network_add_host_port(network, port);
}

void network_take_option(struct network *network, const struct options *parser, int key)
{
	switch (key) {
	case KEY_ALLOW:
	case KEY_DENY:
		take_rule(network, parser, key == KEY_DENY);
		break;
	case KEY_ALLOW_ALL:
		network->allow_all = true;
		break;
	case KEY_RESOLVE:
		take_route(network, parser);
		break;
	case KEY_UPSTREAM_CA:
		take_authorities(network, parser->value);
		break;
	case KEY_PUBLISH:
		take_published(network, parser);
		break;
	case KEY_HOST_PORT:
		take_host_port(network, parser);
		break;
	}
}

/* The lower case wins, as in curl. Returns the variable that was read. */
static const char *read_setting(struct text *setting, const char *lower, const char *upper)
{
	const char *variable = *(getenv(lower) ?: "") ? lower : upper;

	text_add_string(setting, getenv(variable) ?: "");
	return variable;
}

static void read_proxy(struct text *setting, const char *lower, const char *upper)
{
	const char *variable = read_setting(setting, lower, upper);
	scoped_url struct url url = { 0 };

	/* The value may hold a password, so it is not shown. */
	if (setting->length && (!url_parse(setting->bytes, &url) || url.https))
		die("%s must be http://[USER:PASSWORD@]HOST[:PORT], or unset to go direct",
		    variable);
}

void network_read_proxies(struct network *network)
{
	if (!network->rule_count && !network->allow_all)
		return;
	network->proxies_read = true;
	read_proxy(&network->https_proxy, "https_proxy", "HTTPS_PROXY");
	read_proxy(&network->http_proxy, "http_proxy", "HTTP_PROXY");
	read_setting(&network->no_proxy, "no_proxy", "NO_PROXY");
}
