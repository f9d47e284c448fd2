/* The commands that give a running box an order: stop, pause, resume, extend, allow, deny and
 * publish. */
#include "host/cli/control.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "host/cli/commands.h"
#include "host/cli/report.h"
#include "host/limits/options.h"
#include "host/network/options.h"

static const struct option_spec options[] = { OPTION_BOX, OPTION_WORKSPACE, { 0 } };

const char *control_box_name(const struct options *parser)
{
	static struct box *box;

	box_free(box);
	box = box_find_any(&parser->box);
	if (!box)
		die("this workspace has no default box; 'turret ls' lists the boxes");
	return box->name;
}

int control_ask(const char *box_name, struct session_packet *packet)
{
	int session = session_connect(box_name);
	int error = session < 0 ? session : session_ask(session, packet);

	if (error)
		session_die(box_name, error);
	return session;
}

pid_t control_pid(const struct options *parser, const char *word)
{
	char *end;
	long pid = strtol(word, &end, 10);

	if (!isdigit((unsigned char)*word) || *end || pid < 1 || pid > INT_MAX)
		usage_error(parser->command, "'%s' is no pid; a box is named with --box NAME",
			    shown(word));
	return (pid_t)pid;
}

static const struct options *parse(const struct command_spec *command, char **words)
{
	static struct options parser;

	parser = (struct options){ .command = command, .rest = words };
	options_next(&parser);
	return &parser;
}

/* Takes over the packet's body. */
static int order(const struct options *parser, struct session_packet packet)
{
	close(control_ask(control_box_name(parser), &packet));
	session_packet_free(&packet);
	return 0;
}

int command_stop(char **words)
{
	static const struct command_spec command = {
		.name = "stop",
		.operands = "[PID...]",
		.about =
			"Ends a running box, and returns when it is at rest. Its processes get SIGTERM, and\n"
			"two seconds later SIGKILL. Its files stay. With pids, only those commands end, as\n"
			"'turret ps' lists them.",
		.options = options,
	};
	const struct options *parser = parse(&command, words);

	for (size_t i = 0; i < parser->operand_count; i++)
		order(parser, (struct session_packet){
				      .type = SESSION_END,
				      .value = { control_pid(parser, parser->operands[i]) } });
	if (parser->operand_count)
		return 0;

	const char *name = control_box_name(parser);
	scoped_fd int session = session_connect(name);
	int error = session < 0 ? session : session_stop(session);

	if (error == -ESRCH)
		notice("box %s is not running", name);
	else if (error)
		session_die(name, error);
	return 0;
}

int command_pause(char **words)
{
	static const struct command_spec command = {
		.name = "pause",
		.about =
			"Stops every process of a running box until 'turret resume'. It keeps its memory\n"
			"and uses no processor time. Its clocks and its lifetime run on.",
		.options = options,
	};

	return order(parse(&command, words), (struct session_packet){ .type = SESSION_PAUSE });
}

int command_resume(char **words)
{
	static const struct command_spec command = {
		.name = "resume",
		.about = "Lets a paused box go on.",
		.options = options,
	};

	return order(parse(&command, words), (struct session_packet){ .type = SESSION_RESUME });
}

int command_extend(char **words)
{
	static const struct command_spec command = {
		.name = "extend",
		.operands = "DURATION",
		.about =
			"Sets what is left of a running box's lifetime to 90s, 10m, 24h or so, counted from\n"
			"now. With 'none' it runs until it is stopped.",
		.options = options,
	};
	struct options parser = *parse(&command, words);
	struct session_packet packet = { .type = SESSION_EXTEND };

	if (parser.operand_count != 1)
		usage_error(&command, "give one duration, as in 'turret extend 1h'");
	parser.value = parser.operands[0];

	const nanos lifetime = duration_option(&parser, "extend", true);

	if (lifetime != NEVER)
		field_add(&packet.body, "milliseconds", "%ld", lifetime / MILLISECOND);
	return order(&parser, packet);
}

/* The operands are checked as the option `key` would be. */
static int change_network(const struct command_spec *command, char **words, int key)
{
	struct options parser = *parse(command, words);
	struct session_packet packet = { .type = SESSION_NETWORK };
	scoped(network_free) struct network network = { 0 };

	if (!parser.operand_count)
		usage_error(command, "name at least one %.*s", (int)strcspn(command->operands, "."),
			    command->operands);
	for (char **operand = parser.operands; *operand; operand++) {
		parser.value = *operand;
		network_take_option(&network, &parser, key);
		if (network.presets)
			die("a preset such as %s sets a box up as it starts; name its hosts, or "
			    "start the box again with --allow %s",
			    *operand, *operand);
		field_add(&packet.body, command->name, "%s", *operand);
	}
	if (key == KEY_ALLOW) {
		network_read_proxies(&network);
		field_add(&packet.body, "https_proxy", "%s", text_string(&network.https_proxy));
		field_add(&packet.body, "http_proxy", "%s", text_string(&network.http_proxy));
		field_add(&packet.body, "no_proxy", "%s", text_string(&network.no_proxy));
	}
	return order(&parser, packet);
}

int command_allow(char **words)
{
	static const struct command_spec command = {
		.name = "allow",
		.operands = "HOST[:PORT]...",
		.about =
			"Opens a name, *.name, address or range to a running box, until that stops. Without\n"
			"a port it means 80 and 443. It takes back a 'turret deny' in the same words.",
		.options = options,
	};

	return change_network(&command, words, KEY_ALLOW);
}

int command_deny(char **words)
{
	static const struct command_spec command = {
		.name = "deny",
		.operands = "HOST[:PORT]...",
		.about =
			"Closes a name, *.name, address or range to a running box, until that stops, and\n"
			"resets its connections there. Without a port it means all.",
		.options = options,
	};

	return change_network(&command, words, KEY_DENY);
}

int command_publish(char **words)
{
	static const struct command_spec command = {
		.name = "publish",
		.operands = "HOSTPORT:BOXPORT...",
		.about =
			"Shows a port of a running box on the host's loopback, until the box stops.",
		.options = options,
	};

	return change_network(&command, words, KEY_PUBLISH);
}
