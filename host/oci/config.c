#include "host/oci/config.h"

#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/cli/report.h"
#include "host/oci/cgroups.h"
#include "host/oci/hooks.h"

static void check_version(struct place top)
{
	const char *version = take_required_string(top, "ociVersion");

	if (strncmp(version, "1.", 2) != 0)
		die("ociVersion is %s, and Turret knows only 1.x", shown(version));
}

static json_t *take_annotations(struct place top)
{
	json_t *annotations = take_any(top, "annotations"), *value;
	const char *key;

	if (annotations && !json_is_object(annotations))
		die("annotations must be an object");
	json_object_foreach(annotations, key, value) {
		if (!json_is_string(value))
			die("the annotation %s must be a string", shown(key));
	}
	return annotations;
}

static void read_resources(struct place linux_part, struct config *config)
{
	const struct place resources = take_object(linux_part, "resources");

	config->cgroup = take_string(linux_part, "cgroupsPath");
	resources_read(resources, cgroups_are_unified(), &config->resources);
	resources_read_pids(resources, &config->resources);
}

void config_read(const char *bundle, bool trust_annotations, struct config *config)
{
	config->bundle = realpath(bundle, NULL);
	if (!config->bundle)
		die("cannot find the bundle %s: %m", shown(bundle));

	scoped_free char *path = path_join(config->bundle, "config.json");
	const struct place top = document_load(path, "");

	dying_context = "config.json";
	check_version(top);

	const struct place process = take_object(top, "process");
	const struct place linux_part = take_object(top, "linux");

	mounts_read(top, linux_part, config->bundle, &config->mounts);
	process_read(process, config->mounts.list[0].source, &config->process);
	config->oom_score = (int)take_number(process, "oomScoreAdj", -1000, 1000, OOM_SCORE_UNSET);
	namespaces_read(top, linux_part, &config->namespaces);
	read_resources(linux_part, config);
	config->hooks = hooks_read(top);
	config->annotations = take_annotations(top);
	annotation_read(config->annotations, trust_annotations, &config->process.env,
			&config->policy);
	dying_context = NULL;
	document_warn_of_rest();
}
