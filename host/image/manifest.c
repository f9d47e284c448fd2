#include "host/image/manifest.h"

#include <fcntl.h>
#include <jansson.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/image/cache.h"

#define JSON_MAX    (4 * MIB)
#define INDEXES_MAX 16
#define LAYERS_MAX  1000
#define ALGORITHM   "sha256:"

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static const char *hex_of(const char *digest)
{
	if (!digest || strncmp(digest, ALGORITHM, strlen(ALGORITHM)) != 0 ||
	    !image_id_valid(digest + strlen(ALGORITHM)))
		die("'%.80s' is not a SHA-256 digest", shown(digest ?: ""));
	return digest + strlen(ALGORITHM);
}

static const struct tree_file *member(struct tree *archive, const char *path)
{
	const struct tree_file *file = tree_find(archive, path, true);
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	scoped_free char *stem = string_format("%.*s", IMAGE_ID_LENGTH, name);
	const char *ending = name + strlen(stem);

	if (!file || !file->digest)
		die("it lacks '%.200s'; save the image again", shown(path));
	if (image_id_valid(stem) && (!*ending || !strcmp(ending, ".json")) &&
	    strcmp(stem, file->digest) != 0)
		die("'%.200s' does not match its digest; save the image again", shown(path));
	return file;
}

static json_t *load(struct tree *archive, const char *path)
{
	scoped_text struct text text = { 0 };
	int error = file_read_whole(AT_FDCWD, member(archive, path)->spool, JSON_MAX, &text);
	json_error_t problem;

	if (error)
		die("cannot read '%.200s': %s", shown(path), strerror(-error));

	json_t *json = json_loadb(text_string(&text), text.length, JSON_ALLOW_NUL, &problem);

	if (!json)
		die("'%.200s' is not JSON: %s", shown(path), shown(problem.text));
	return json;
}

static char *blob_path(const json_t *descriptor)
{
	return string_format("blobs/sha256/%s", hex_of(string_at(descriptor, "digest")));
}

static bool runs_here(const json_t *platform)
{
	const char *system = string_at(platform, "os");
	const char *processor = string_at(platform, "architecture");

	return (!*system || !strcmp(system, "linux")) &&
	       (!*processor || !strcmp(processor, "amd64"));
}

/* An OCI manifest, as an item of Docker's manifest.json. */
static json_t *as_docker_item(const json_t *manifest)
{
	scoped_free char *config = blob_path(json_object_get(manifest, "config"));
	json_t *layers = json_array(), *layer;
	size_t i;

	json_array_foreach(json_object_get(manifest, "layers"), i, layer) {
		scoped_free char *path = blob_path(layer);

		json_array_append_new(layers, json_string(path));
	}
	return json_pack("{ssso}", "Config", config, "Layers", layers);
}

/* Adds the images that the index or manifest at `path` leads to. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by INDEXES_MAX */
static void collect(struct tree *archive, const char *path, json_t *images, int *files_left)
{
	if (!(*files_left)--)
		die("it has too many manifests; save one image by itself");

	json_auto_t *json = load(archive, path);
	json_t *descriptor;
	size_t i;

	if (json_object_get(json, "config"))
		json_array_append_new(images, as_docker_item(json));
	json_array_foreach(json_object_get(json, "manifests"), i, descriptor) {
		if (!runs_here(json_object_get(descriptor, "platform")))
			continue;

		scoped_free char *next = blob_path(descriptor);

		collect(archive, next, images, files_left);
	}
}

static json_t *list_images(struct tree *archive)
{
	int files_left = INDEXES_MAX;

	if (tree_find(archive, "manifest.json", true))
		return load(archive, "manifest.json");
	if (!tree_find(archive, "index.json", true))
		die("it has no manifest.json or index.json, so it is no image; for a plain tar of "
		    "a system, unpack it and use --rootfs");

	json_t *images = json_array();

	collect(archive, "index.json", images, &files_left);
	return images;
}

/* One image may be there under several tags. */
static const json_t *only_image(const json_t *images)
{
	const json_t *first = json_array_get(images, 0), *image;
	size_t i;

	if (!first)
		die("it has no image for linux/amd64; pull one with --platform linux/amd64");
	json_array_foreach(images, i, image) {
		if (strcmp(string_at(image, "Config"), string_at(first, "Config")) != 0)
			die("it has more than one image; save one by itself");
	}
	return first;
}

static void read_layers(struct tree *archive, const json_t *paths, const json_t *digests,
			struct manifest *manifest)
{
	size_t count = json_array_size(paths);

	if (count != json_array_size(digests))
		die("its manifest has %zu layers, and its configuration %zu", count,
		    json_array_size(digests));
	if (count > LAYERS_MAX)
		die("it has more than %d layers", LAYERS_MAX);
	manifest->layers = alloc_array(NULL, count + 1, sizeof(struct layer));
	manifest->layer_count = count;
	for (size_t i = 0; i < count; i++) {
		struct layer *layer = &manifest->layers[i];

		layer->file = member(archive, json_string_value(json_array_get(paths, i)) ?: "");
		memcpy(layer->digest, hex_of(json_string_value(json_array_get(digests, i))),
		       DIGEST_SIZE);
	}
}

void manifest_read(struct tree *archive, struct manifest *manifest)
{
	json_auto_t *images = list_images(archive);
	const json_t *image = only_image(images), *variable;
	json_auto_t *config = load(archive, string_at(image, "Config"));
	size_t i;

	if (!runs_here(config))
		die("it is for %.20s/%.20s; pull the image with --platform linux/amd64",
		    shown(string_at(config, "os")), shown(string_at(config, "architecture")));
	*manifest = (struct manifest){ .id = member(archive, string_at(image, "Config"))->digest };
	read_layers(archive, json_object_get(image, "Layers"),
		    json_object_get(json_object_get(config, "rootfs"), "diff_ids"), manifest);
	json_array_foreach(json_object_get(json_object_get(config, "config"), "Env"), i, variable) {
		const char *text = json_string_value(variable);

		if (text)
			text_add(&manifest->variables, text, strlen(text) + 1);
	}
}

void manifest_free(struct manifest *manifest)
{
	text_free(&manifest->variables);
	free(manifest->layers);
}
