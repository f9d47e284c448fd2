#include "tests/e2e/oci/fixture.h"

#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[]

EMBED(oci_apart, "tests/e2e/oci/apart.sh");
EMBED(oci_common, "tests/e2e/oci/common.sh");
EMBED(oci_podman, "tests/e2e/oci/podman.sh");
EMBED(oci_containerd, "tests/e2e/oci/containerd.sh");
EMBED(oci_registry, "tests/e2e/oci/registry.sh");
EMBED(oci_docker, "tests/e2e/oci/docker.sh");
EMBED(oci_kubernetes, "tests/e2e/oci/kubernetes.sh");
EMBED(oci_image, "tests/e2e/oci/image.py");
EMBED(oci_cri, "tests/e2e/oci/cri.py");
EMBED(oci_peers, "tests/e2e/oci/peers.py");
EMBED(oci_podman_example, "examples/containers.conf");
EMBED(oci_containerd_example, "examples/containerd.toml");
EMBED(oci_docker_example, "examples/daemon.json");
EMBED(oci_class_example, "examples/runtime-class.yaml");
EMBED(oci_job_example, "examples/agent-job.yaml");

void root_make(void)
{
	shell_ok("[ -d root ] || { mkdir -p root/bin root/etc root/tmp && chmod 1777 root/tmp && "
		 "cp /bin/busybox root/bin && root/bin/busybox --install root/bin && "
		 "echo root:x:0:0::/root:/bin/sh >root/etc/passwd; }");
}

static const char *after_comma(const char *members)
{
	return members ? test_format(", %s", members) : "";
}

void bundle_make(const char *script, struct bundle bundle)
{
	root_make();
	test_write_file("root/script", script);
	test_write_file(
		"config.json",
		test_format(
			"{ \"ociVersion\": \"1.0.2\", \"root\": { \"path\": \"root\" },\n"
			"\"process\": { \"args\": [\"sh\", \"/script\"], \"cwd\": \"/\",\n"
			"  \"env\": [\"PATH=/bin\"], \"user\": { \"uid\": %d, \"gid\": %d }%s },\n"
			"\"mounts\": [{ \"destination\": \"/dev/pts\", \"type\": \"devpts\" },\n"
			"  { \"destination\": \"/proc\", \"type\": \"proc\" }%s],\n"
			"\"linux\": { \"namespaces\": [{ \"type\": \"pid\" }, { \"type\": \"ipc\" }]"
			"%s }%s }\n",
			geteuid(), getegid(), after_comma(bundle.process),
			after_comma(bundle.mounts), after_comma(bundle.linux_part),
			after_comma(bundle.top)));
}

void scripts_unpack(void)
{
	test_write_file("apart.sh", oci_apart);
	test_write_file("common.sh", oci_common);
	test_write_file("podman.sh", oci_podman);
	test_write_file("containerd.sh", oci_containerd);
	test_write_file("registry.sh", oci_registry);
	test_write_file("docker.sh", oci_docker);
	test_write_file("kubernetes.sh", oci_kubernetes);
	test_write_file("image.py", oci_image);
	test_write_file("cri.py", oci_cri);
	test_write_file("peers.py", oci_peers);
	test_write_file("containers.conf", oci_podman_example);
	test_write_file("containerd.toml", oci_containerd_example);
	test_write_file("daemon.json", oci_docker_example);
	test_write_file("runtime-class.yaml", oci_class_example);
	test_write_file("agent-job.yaml", oci_job_example);
}

const char *apart_obstacle(void)
{
	static int status = -1;

	if (geteuid())
		return "it takes root";
	if (status == -1 && !setenv("APART", oci_apart, 1)) {
		/* NOLINTNEXTLINE(cert-env33-c) */
		status = !!system(
			"f=$(mktemp) && printf %s \"$APART\" >$f && sh $f true 2>/dev/null;"
			"status=$?; rm $f; exit $status");
		unsetenv("APART");
	}
	return status ? "no namespaces and cgroups can be made here" : NULL;
}
