#include "host/record/source.h"

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/record/file.h"
#include "host/record/line.h"

bool source_find(struct source *source, const struct options *parser, const char *file)
{
	if (file && (parser->box.name || parser->box.workspace))
		usage_error(parser->command, "--record cannot go with --box or --workspace");
	source->box = file ? NULL : box_find(&parser->box);
	source->path = file ? string_copy(file) : NULL;
	if (source->box)
		source->path = path_join(source->box->path, RECORD_FILE);
	return source->path;
}

bool source_busy(const struct source *source)
{
	return source->box ? box_busy(source->box) : record_file_busy(source->path);
}

void source_free(struct source *source)
{
	box_free(source->box);
	free(source->path);
}
