#include "host/gateway/secrets/trust.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "host/box/folders.h"
#include "host/gateway/secrets/rules.h"
#include "host/gateway/secrets/source.h"
#include "host/image/system.h"

#define ADDED_PATH	"/run/turret/ca.pem"
#define BUNDLE_PATH	"/run/turret/ca-bundle.pem"
#define BUNDLE_MAX	(16 * MIB)
#define CERTIFICATE_END "-----END CERTIFICATE-----\n"

/* clang-format off */
static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
};

/* For programs that bring a list of their own, or were built for another distribution. Cargo
 * follows SSL_CERT_FILE; with CARGO_HTTP_CAINFO it would send git no credentials. */
static const char *const bundle_variables[] = {
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
	"AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE",
};
static const char *const addition_variables[] = { "NODE_EXTRA_CA_CERTS", "DENO_CERT" };
/* clang-format on */

static bool has_additions(const struct network *network)
{
	return network->secrets.length || network->upstream_ca.length;
}

static void make_authority(struct network *network, struct text *certificate)
{
	struct secret_rules rules = secret_rules_read(network);
	scoped_free char **argv = alloc_zeroed((rules.count + 2) * sizeof(char *));
	scoped_text struct text pem = { 0 };

	argv[0] = helper_require("turret-authority");
	for (size_t i = 0; i < rules.count; i++)
		argv[i + 1] = string_copy(target_format(&rules.list[i].target).text);
	free(rules.list);

	int status = program_output(argv, (char *[]){ NULL }, BUNDLE_MAX, &pem);
	const char *end = strstr(text_string(&pem), CERTIFICATE_END);

	if (status || !end)
		die("cannot make the box's certificate authority: %s",
		    status < 0 ? strerror(-status) : "turret-authority failed");
	text_add(certificate, pem.bytes, end + strlen(CERTIFICATE_END) - pem.bytes);
	secret_set_authority(network, pem.bytes);
	for (char **word = argv; *word; word++)
		free(*word);
}

/* Returns its canonical path, or NULL if the box sees none. */
static char *read_system_bundle(const struct view *view, struct text *bundle)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++) {
		struct stat status;

		if (view->root && !system_read(view->root, system_bundles[i], BUNDLE_MAX, bundle))
			return system_resolve(view->root, system_bundles[i], &status);

		scoped_free char *path = realpath(system_bundles[i], NULL);

		if (path && view_shows(view, path) &&
		    !file_read_whole(AT_FDCWD, path, BUNDLE_MAX, bundle))
			return take(path);
		text_free(bundle);
	}
	return NULL;
}

void trust_add_files(struct network *network, struct view *view)
{
	if (!has_additions(network))
		return;

	scoped_text struct text added = { 0 }, bundle = { 0 };
	scoped_free char *system_path = read_system_bundle(view, &bundle);

	if (network->secrets.length)
		make_authority(network, &added);
	text_add_string(&added, text_string(&network->upstream_ca));
	text_printf(&bundle, "\n%s", added.bytes);
	view_file(view, ADDED_PATH, added.bytes, 0);
	/* A copy, as a kept box may have rewritten the system's. */
	view_file(view, BUNDLE_PATH, bundle.bytes, 0);
	if (system_path)
		view_file(view, system_path, bundle.bytes, 0);
}

void trust_set_variables(const struct network *network, struct environment *env)
{
	if (!has_additions(network))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(bundle_variables); i++)
		environment_set(env, bundle_variables[i], BUNDLE_PATH);
	for (size_t i = 0; i < ARRAY_SIZE(addition_variables); i++)
		environment_set(env, addition_variables[i], ADDED_PATH);
}
