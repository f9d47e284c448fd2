/* host/policy/keys.c - the keys of a policy file. A test keeps the schema in step with them. */
#include "host/policy/file.h"
#include "host/policy/options.h"

#define SAME ""
#define UNUSED(name, why)                 \
	{                                 \
		name, TYPE_UNUSED, 0, why \
	}

#define OWN_NETWORK  "a box has its own ports and Unix sockets, and none of the host's"
#define OWN_GATEWAY  "Turret has its own gateway, which follows HTTPS_PROXY"
#define OWN_SECRETS  "\"secrets\" lets a box use a key without having it"
#define WRITES_STAY  "a box may write, and it all stays there until 'turret apply'"
#define OTHER_SYSTEM "it is for another operating system"
#define OTHER_TOOLS  "it tunes a mechanism that Turret does not use"
#define ONLY_LISTED  "a box reaches only what is allowed, and is never asked about more"

const struct policy_key policy_keys[] = {
	{ "$schema", TYPE_SCHEMA, 0, NULL },
	{ "version", TYPE_VERSION, 0, NULL },
	{ "profiles", TYPE_PROFILES, 0, NULL },
	{ "environment", TYPE_STRINGS, KEY_ENV, NULL },
	{ "user", TYPE_NUMBER, KEY_USER, NULL },
	{ "requireJail", TYPE_FLAG, KEY_REQUIRE_JAIL, NULL },
	{ "filesystem", TYPE_SECTION, 0, NULL },
	{ "filesystem.readOnly", TYPE_PATHS, KEY_RO, NULL },
	{ "filesystem.hide", TYPE_PATHS, KEY_HIDE, NULL },
	{ "filesystem.show", TYPE_PATHS, KEY_SHOW, NULL },
	{ "network", TYPE_SECTION, 0, NULL },
	{ "network.allow", TYPE_STRINGS, KEY_ALLOW, NULL },
	{ "network.deny", TYPE_STRINGS, KEY_DENY, NULL },
	{ "network.allowAll", TYPE_FLAG, KEY_ALLOW_ALL, NULL },
	{ "network.resolve", TYPE_STRINGS, KEY_RESOLVE, NULL },
	{ "network.upstreamCa", TYPE_FILES, KEY_UPSTREAM_CA, NULL },
	{ "network.publish", TYPE_STRINGS, KEY_PUBLISH, NULL },
	{ "network.hostPorts", TYPE_NUMBERS, KEY_HOST_PORT, NULL },
	{ "secrets", TYPE_SECTION, 0, NULL },
	{ "secrets.rules", TYPE_STRINGS, KEY_SECRET, NULL },
	{ "secrets.files", TYPE_FILES, KEY_SECRET_FILE, NULL },
	{ "secrets.commands", TYPE_STRINGS, KEY_SECRET_COMMAND, NULL },
	{ "secrets.refresh", TYPE_STRINGS, KEY_SECRET_REFRESH, NULL },
	{ "secrets.subscription", TYPE_FLAG, KEY_SUBSCRIPTION, NULL },
	{ "limits", TYPE_SECTION, 0, NULL },
	{ "limits.timeout", TYPE_AMOUNT, KEY_LIMIT + LIMIT_TIMEOUT, NULL },
	{ "limits.memory", TYPE_AMOUNT, KEY_LIMIT + LIMIT_MEMORY, NULL },
	{ "limits.pids", TYPE_AMOUNT, KEY_LIMIT + LIMIT_PIDS, NULL },
	{ "limits.disk", TYPE_AMOUNT, KEY_LIMIT + LIMIT_DISK, NULL },
	{ "limits.cpus", TYPE_AMOUNT, KEY_LIMIT + LIMIT_CPUS, NULL },

	/* The settings of sandbox-runtime. */
	{ "network.allowedDomains", TYPE_STRINGS, KEY_ALLOW, SAME },
	{ "network.deniedDomains", TYPE_STRINGS, KEY_DENY, SAME },
	{ "filesystem.denyRead", TYPE_PATHS, KEY_HIDE, SAME },
	{ "filesystem.denyWrite", TYPE_PATHS, KEY_DENY_WRITE, SAME },
	{ "credentials", TYPE_SECTION, 0, SAME },
	{ "credentials.files", TYPE_CREDENTIALS, KEY_HIDE, SAME },
	UNUSED("credentials.envVars", "a box gets only the variables in \"environment\""),
	UNUSED("credentials.allowPlaintextInject", OWN_SECRETS),
	UNUSED("credentials.awsPairs", OWN_SECRETS),
	UNUSED("credentials.sigv4", OWN_SECRETS),
	UNUSED("network.deniedDomainReasons", ONLY_LISTED),
	UNUSED("network.strictAllowlist", ONLY_LISTED),
	UNUSED("network.allowUnixSockets", OWN_NETWORK),
	UNUSED("network.allowAllUnixSockets", OWN_NETWORK),
	UNUSED("network.allowLocalBinding", OWN_NETWORK),
	UNUSED("network.allowMachLookup", OTHER_SYSTEM),
	UNUSED("network.httpProxyPort", OWN_GATEWAY),
	UNUSED("network.socksProxyPort", OWN_GATEWAY),
	UNUSED("network.mitmProxy", OWN_GATEWAY),
	UNUSED("network.parentProxy", OWN_GATEWAY),
	UNUSED("network.tlsTerminate", OWN_SECRETS),
	UNUSED("filesystem.allowRead", "\"readOnly\" and \"show\" put files in a box"),
	UNUSED("filesystem.allowWrite", WRITES_STAY),
	UNUSED("filesystem.allowGitConfig", WRITES_STAY),
	UNUSED("filesystem.disabled", "a box never sees the whole host"),
	UNUSED("ignoreViolations", "Turret records every refusal"),
	UNUSED("enableWeakerNestedSandbox", OTHER_TOOLS),
	UNUSED("ripgrep", OTHER_TOOLS),
	UNUSED("mandatoryDenySearchDepth", OTHER_TOOLS),
	UNUSED("seccomp", OTHER_TOOLS),
	UNUSED("bwrapPath", OTHER_TOOLS),
	UNUSED("socatPath", OTHER_TOOLS),
	UNUSED("javaAgentJarPath", OTHER_TOOLS),
	UNUSED("git", "the box's user owns the workspace"),
	UNUSED("enableWeakerNetworkIsolation", OTHER_SYSTEM),
	UNUSED("allowAppleEvents", OTHER_SYSTEM),
	UNUSED("allowPty", OTHER_SYSTEM),
	UNUSED("windows", OTHER_SYSTEM),
	{ 0 },
};
