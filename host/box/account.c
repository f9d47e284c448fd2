#include "host/box/account.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"

enum { FIELD_NAME, FIELD_PASSWORD, FIELD_UID, FIELD_GID, FIELD_COMMENT, FIELD_HOME, FIELD_COUNT };

static struct text file;
static char *fields; /* a copy of the file, which the accounts point into */
static struct account *accounts;
static size_t account_count;

static void parse_line(char *line)
{
	char *field[FIELD_COUNT];
	char *end;

	for (int i = 0; i < FIELD_COUNT; i++) {
		field[i] = strsep(&line, ":");
		if (!field[i])
			return;
	}

	unsigned long uid = strtoul(field[FIELD_UID], &end, 10);

	if (end == field[FIELD_UID] || *end || field[FIELD_NAME][0] == '#')
		return;
	accounts[account_count++] = (struct account){
		.name = field[FIELD_NAME],
		.home = field[FIELD_HOME],
		.uid = uid,
		.gid = strtoul(field[FIELD_GID], NULL, 10),
	};
}

static void parse_file(void)
{
	size_t lines = 1;

	fields = string_copy(text_string(&file));
	for (const char *c = fields; *c; c++)
		lines += *c == '\n';
	accounts = alloc_array(NULL, lines, sizeof(*accounts));
	for (char *rest = fields; rest;)
		parse_line(strsep(&rest, "\n"));
}

static void load(void)
{
	if (fields)
		return;
	if (file_read_whole(AT_FDCWD, "/etc/passwd", 64 * MIB, &file))
		text_free(&file);
	parse_file();
}

void account_use_file(const char *content)
{
	text_free(&file);
	free(fields);
	free(accounts);
	account_count = 0;
	text_add_string(&file, content);
	parse_file();
}

const struct account *account_find(uid_t uid)
{
	load();
	for (size_t i = 0; i < account_count; i++) {
		if (accounts[i].uid == uid)
			return &accounts[i];
	}
	return NULL;
}

const struct account *account_find_name(const char *name)
{
	load();
	for (size_t i = 0; i < account_count; i++) {
		if (!strcmp(accounts[i].name, name))
			return &accounts[i];
	}
	return NULL;
}

const char *account_file(void)
{
	load();
	return text_string(&file);
}
