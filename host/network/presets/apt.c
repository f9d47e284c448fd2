/* host/network/presets/apt.c - @apt. The box sees the host's own sources, less their passwords. */
#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/network/presets/private.h"

#define MIRROR_LIST "mirror+file:"

struct apt {
	struct preset_context *context;
	struct settings logins;	      /* of auth.conf */
	struct settings mirror_lists; /* paths, as keys */
	struct settings hosts;	      /* HOST:PORT, as keys */
	struct text auth;	      /* the box's auth.conf */
};

static void add_login(struct apt *apt, const struct setting *setting, const struct url *url,
		      const char *user, const char *password)
{
	scoped_free char *placeholder =
		preset_host_secret(apt->context, setting, "apt password", url, password);
	scoped_free char *place = url_format(url);

	if (placeholder)
		text_printf(&apt->auth, "machine %s login %s password %s\n", place, user,
			    placeholder);
}

/* Adds `word` to `out`, without its password if it is a URL that has one. */
static void take_word(struct apt *apt, const char *path, const char *word, struct text *out)
{
	const struct setting setting = { .key = "a source", .source = (char *)path };
	const char *text =
		strncmp(word, "mirror+http", strlen("mirror+http")) ? word : strchr(word, '+') + 1;
	scoped_url struct url url = { 0 };

	if (!strncmp(word, MIRROR_LIST, strlen(MIRROR_LIST)))
		settings_set(&apt->mirror_lists, word + strlen(MIRROR_LIST), "", path);
	if (strncmp(text, "http", strlen("http")) != 0 || !strstr(text, "://") ||
	    !preset_allow_mirror(apt->context, &setting, text, &url)) {
		text_add_string(out, word);
		return;
	}

	scoped_free char *plain = url_format(&url);

	settings_set(&apt->hosts, target_format(&url.target).text, "allowed", path);
	if (url.user)
		add_login(apt, &setting, &url, url.user, url.password ?: "");
	text_printf(out, "%.*s%s", (int)(text - word), word, url.user ? plain : text);
}

/* Whether `text` is at the end of a line, before an empty one. */
static bool starts_stanza(const char *text)
{
	return *text == '\n' && text[1 + strspn(text + 1, " \t")] == '\n';
}

static bool is_disabled(const char *stanza)
{
	for (const char *line = stanza; line && !starts_stanza(line); line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncasecmp(line, "Enabled:", strlen("Enabled:"))) {
			line += strlen("Enabled:");
			return strchr("nNfF0", line[strspn(line, " \t")]);
		}
	}
	return false;
}

/* In either format, and in a list of mirrors, a word that is a URL names a source. */
static void read_sources(struct apt *apt, const char *spelled)
{
	scoped_text struct text content = { 0 }, for_box = { 0 };
	scoped_free char *path = preset_read(apt->context, spelled, NULL, &content);
	const char *next = text_string(&content);
	bool disabled = is_disabled(next);

	while (*next) {
		size_t length = strcspn(next, *next == '#' || disabled ? "\n" : " \t\n#") ?: 1;
		scoped_free char *word = string_format("%.*s", (int)length, next);

		if (starts_stanza(next))
			disabled = is_disabled(strchr(next + 1, '\n'));
		if (disabled)
			text_add_string(&for_box, word);
		else
			take_word(apt, path, word, &for_box);
		next += length;
	}
	if (path && strcmp(text_string(&for_box), text_string(&content)) != 0)
		view_file(apt->context->view, path, for_box.bytes, 0);
}

static void read_logins(struct apt *apt, const char *path)
{
	preset_load(apt->context, path, NULL, settings_parse_netrc, &apt->logins);
}

static void for_each_file(struct apt *apt, const char *folder, const char *pattern,
			  void (*read)(struct apt *apt, const char *path))
{
	scoped_free char *whole = path_join(apt->context->etc, folder);
	scoped_free struct dirent **entries = NULL;
	const int count = scandir(whole, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		scoped_free char *path = path_join(whole, entries[i]->d_name);

		if (!fnmatch(pattern, entries[i]->d_name, FNM_PERIOD))
			read(apt, path);
		free(entries[i]);
	}
}

/* A machine is HOST[:PORT][/PATH], for HTTPS unless it names a scheme. */
static void take_login(struct apt *apt, const struct setting *password)
{
	const char *field = strrchr(password->key, ' ');
	int length = (int)(field - password->key);
	const struct setting *login =
		settings_find(&apt->logins, "%.*s login", length, password->key);
	scoped_free char *machine = string_format(
		"%s%.*s", strstr(password->key, "://") ? "" : "https://", length, password->key);
	scoped_url struct url url = { 0 };

	if (!strcmp(field, " password") && login && url_parse(machine, &url) &&
	    settings_find(&apt->hosts, "%s", target_format(&url.target).text))
		add_login(apt, password, &url, login->value, password->value);
}

void preset_apt(struct preset_context *context)
{
	struct apt apt = { .context = context };

	for_each_file(&apt, "apt", "sources.list", read_sources);
	for_each_file(&apt, "apt/sources.list.d", "*.list", read_sources);
	for_each_file(&apt, "apt/sources.list.d", "*.sources", read_sources);

	scoped_settings struct settings lists = apt.mirror_lists;

	apt.mirror_lists = (struct settings){ 0 };
	settings_for_each(list, &lists) read_sources(&apt, list->key);
	for_each_file(&apt, "apt", "auth.conf", read_logins);
	for_each_file(&apt, "apt/auth.conf.d", "*.conf", read_logins);
	settings_for_each(login, &apt.logins) take_login(&apt, login);
	if (apt.auth.length)
		view_file(context->view, "/etc/apt/auth.conf.d/turret.conf", apt.auth.bytes, 0);

	/* A proxy of apt's own would be another host. The gateway uses the host's proxy variables. */
	view_file(context->view, "/etc/apt/apt.conf.d/zz-turret",
		  "Acquire::http::Proxy \"DIRECT\";\nAcquire::https::Proxy \"DIRECT\";\n", 0);
	view_folder(context->view, "/var/cache/apt/archives/partial", 0755, 0);
	view_folder(context->view, "/var/log/apt", 0755, 0);
	settings_free(&apt.logins);
	settings_free(&apt.mirror_lists);
	settings_free(&apt.hosts);
	text_free(&apt.auth);
}
