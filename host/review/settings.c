/* host/review/settings.c - what a hook runs cannot be known without running it. So a hook, in shell,
 * JSON, YAML or TOML alike, is read as a row of words, and a word names a file if it stands where a
 * command or an interpreter's script does, or if that file is a program. */
#include "host/review/settings.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/review/gitconfig.h"
#include "host/review/words.h"

#define MAX_FILE_BYTES MIB
#define MAX_DEPTH      10 /* of files that name files, as for git's includes */
#define ENDS_COMMAND   "\n;|&(`"
#define ENDS_WORD      ENDS_COMMAND " \t\r)<>\"'=,:[]{}\\!"

/* clang-format off */
static const char *const hook_files[] = {
	".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".envrc",
	".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json",
	".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json",
	".cursor/mcp.json", ".github/hooks", ".vscode/mcp.json", ".vscode/tasks.json",
};

/* After these, the next word that is no option is run. */
static const char *const runners[] = {
	".", "source", "source_env", "dotenv", "exec", "env", "sh", "bash", "dash", "zsh", "python",
	"python3", "node", "tsx", "bun", "deno", "ruby", "perl", "php", "run", "entry", "command",
	"args", NULL,
};
/* clang-format on */

/* A file or a setting that is being read. */
struct source {
	struct named *named;
	const char *top;    /* where its commands run */
	const char *folder; /* where it lies */
	const char *reason;
	int depth;
};

enum position { ARGUMENT, COMMAND, SCRIPT };

static void read_hook(struct source source, const char *path);

static char *expand(const char *folder, const char *path)
{
	if (!strncmp(path, "~/", 2) && home_folder())
		return path_join(home_folder(), path + 2);
	return path[0] == '/' ? string_copy(path) : path_join(folder, path);
}

static char *reason_for(const struct named *named, const char *format, const char *path)
{
	scoped_free char *visible =
		string_visible(path_in_workspace(named->changes->box, path) ?: path);

	return string_format("%s %s", visible, format);
}

/* Whether `path` is read for the first time on behalf of this folder. */
static bool load(const struct source *source, const char *path, struct text *file)
{
	scoped_free char *key = string_format("%s\n%s", source->top, path);

	return source->depth < MAX_DEPTH && table_mark(&source->named->read, key) &&
	       !file_read_whole(AT_FDCWD, path, MAX_FILE_BYTES, file) && !text_is_binary(file);
}

static void try_path(struct source source, const char *folder, const char *word, bool runs)
{
	scoped_free char *path = expand(folder, word);
	scoped_free char *end = path_canonical(path);
	struct stat file;
	bool exists = !stat(path, &file) && S_ISREG(file.st_mode);
	bool is_shell = !fnmatch("*.sh", word, 0) || !fnmatch("*.bash", word, 0);

	if (!runs && !is_shell && !(exists && file.st_mode & 0111))
		return;
	named_add(source.named, path, NAMED_FILE, source.reason);
	if (exists && path_in_workspace(source.named->changes->box, end) &&
	    (is_shell || !strchr(strrchr(end, '/'), '.')))
		read_hook(source, end);
}

/* A word that starts with a slash may follow a variable or a command that gives a folder. */
static void try_word(struct source source, const char *word, enum position position)
{
	bool runs = position == SCRIPT || (position == COMMAND && strchr(word, '/'));

	if (position != SCRIPT && !strpbrk(word, "./"))
		return;
	if (word[0] == '$')
		word = strchrnul(word, '/');
	if (word[0] == '/')
		try_path(source, "/", word, runs);
	word += strspn(word, "/");
	try_path(source, source.top, word, runs);
	try_path(source, source.folder, word, runs);
}

static void read_words(struct source source, const char *text, enum position position)
{
	for (const char *at = text; *at;) {
		size_t length = strcspn(at, ENDS_WORD);
		scoped_free char *word = string_format("%.*s", (int)length, at);
		const char *slash = strrchr(word, '/');

		if (word[0] == '#')
			length = strcspn(at, "\n");
		else if (!strncmp(at, "Bash(", 5)) /* an agent's permission, which runs nothing */
			length = strcspn(at, ")\n");
		else if (name_is_one_of(slash && slash[1] != '.' ? slash + 1 : word, runners) &&
			 (position != ARGUMENT || word[0] != '.'))
			position = SCRIPT;
		else if (length && word[0] != '-' && (word[0] != '$' || slash)) {
			try_word(source, word, position);
			position = ARGUMENT;
		}
		at += length;
		if (*at && strchr(ENDS_COMMAND, *at) && position == ARGUMENT)
			position = COMMAND;
		at += *at != '\0';
	}
}

static void read_hook(struct source source, const char *path)
{
	scoped_text struct text file = { 0 };
	scoped_free char *folder = path_parent(path);
	scoped_free char *reason = reason_for(source.named, "runs it", path);

	/* An editor starts no other task unasked. */
	if (!load(&source, path, &file) ||
	    (!fnmatch("*/tasks.json", path, 0) && !strstr(text_string(&file), "folderOpen")))
		return;
	source.folder = folder;
	source.reason = reason;
	source.depth++;
	read_words(source, text_string(&file), COMMAND);
}

/* `path` is a hook, or a folder of them. */
static void read_hooks(struct source source, const char *path)
{
	DIR *folder = opendir(path);

	if (!folder) {
		read_hook(source, path);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		scoped_free char *hook = path_join(path, entry->d_name);

		if (entry->d_type == DT_DIR || !fnmatch("*.sample", hook, 0) ||
		    !fnmatch("*.md", hook, 0))
			continue;

		scoped_free char *reason =
			reason_for(source.named, "is a hook, and leads to it", hook);
		scoped_free char *end = path_canonical(hook);

		named_add(source.named, hook, NAMED_FILE, reason);
		read_hook(source, end);
	}
	closedir(folder);
}

static bool starts_at(const char *path, const char *name)
{
	return !strncmp(path, name, strlen(name)) && strcspn(path, "/") == strlen(name);
}

bool settings_may_start_at(const char *name)
{
	for (size_t i = 0; (name[0] == '.' || name[0] == 'l') && i < ARRAY_SIZE(hook_files); i++) {
		if (starts_at(hook_files[i], name))
			return true;
	}
	return false;
}

void settings_read(struct named *named, const char *folder, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(hook_files); i++) {
		scoped_free char *path = path_join(folder, hook_files[i]);

		if (!name || starts_at(hook_files[i], name))
			read_hooks((struct source){ .named = named, .top = folder }, path);
	}
}

static void read_config(struct source source, const char *path);

static bool may_be_command(const char *name)
{
	static const char *const plain[] = { "*.*file",	      "*.template",	"branch.*",
					     "core.worktree", "safe.directory", "submodule.*.url" };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (!fnmatch(plain[i], name, 0))
			return false;
	}
	return true;
}

static void take_setting(const char *name, const char *value, void *arg)
{
	struct source source = *(struct source *)arg;
	scoped_free char *visible = string_visible(name);
	scoped_free char *reason = string_format("git loads or runs it, as %s names it", visible);
	bool includes = !fnmatch("include*.path", name, 0);
	scoped_free char *path = expand(includes ? source.folder : source.top, value);

	source.reason = reason;
	if (includes) {
		named_add(source.named, path, NAMED_FILE, reason);
		read_config(source, path);
	} else if (!strcmp(name, "core.hookspath") || !strcmp(name, "init.templatedir")) {
		named_add(source.named, path, NAMED_TREE, reason);
		read_hooks(source, path);
	} else if (!strcmp(name, "core.fsmonitor") || !strcmp(name, "core.attributesfile")) {
		try_path(source, source.top, value, true);
		read_words(source, value, SCRIPT);
	} else if (may_be_command(name)) {
		read_words(source, value, COMMAND);
	}
}

static void read_config(struct source source, const char *path)
{
	scoped_text struct text file = { 0 };
	scoped_free char *folder = path_parent(path);

	if (!load(&source, path, &file))
		return;
	source.folder = folder;
	source.depth++;
	gitconfig_each(&file, take_setting, &source);
}

static void read_user_config(struct source source)
{
	scoped(names_free) struct names paths = { 0 };

	gitconfig_user_files(&paths);
	for (size_t i = 0; i < paths.count; i++) {
		named_add(source.named, paths.names[i], NAMED_FILE,
			  "git takes your settings from it");
		read_config(source, paths.names[i]);
	}
}

void settings_read_git(struct named *named, const char *git, const char *top)
{
	struct source source = { .named = named, .top = top };
	scoped_free char *config = path_join(git, "config");
	scoped_free char *own_config = path_join(git, "config.worktree");
	scoped_free char *hooks = path_join(git, "hooks");

	read_user_config(source);
	read_config(source, config);
	read_config(source, own_config);
	read_hooks(source, hooks);
}

void settings_read_surroundings(struct named *named)
{
	const struct box *box = named->changes->box;
	scoped_free char *own_git = box_host_path(box, ".git");

	settings_read_git(named, own_git, box->workspace);
	for (char *folder = path_parent(box->workspace), *above;; folder = above) {
		scoped_free char *current = folder;
		scoped_free char *git = path_join(current, ".git");

		if (!access(git, F_OK)) {
			settings_read_git(named, git, current);
			settings_read(named, current, NULL);
		}
		if (!current[1])
			return;
		above = path_parent(current);
	}
}
