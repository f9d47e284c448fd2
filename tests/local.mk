check_PROGRAMS += test-unit test-syscalls test-e2e
TESTS = test-unit test-syscalls
HARNESS = tests/harness/test.c tests/harness/test.h tests/harness/runner.c
EXTRA_DIST += tests/vm/boot tests/vm/init tests/vm/old-kernel tests/vm/passes
EXTRA_DIST += tests/.clang-tidy tests/lint tests/run

test_unit_CFLAGS = $(CHECKED_CFLAGS) -pthread
test_unit_LDADD = $(START_GROUP) libgateway.a liboci.a libreview.a libhost.a $(KERNEL_ARCHIVES) $(END_GROUP)
test_unit_LDADD += $(XXHASH_LIBS) $(SECCOMP_LIBS) $(ZYDIS_LIBS) $(GIT2_LIBS) $(CHECK_LIBS)
test_unit_LDADD += $(GATEWAY_LIBS) $(JANSSON_LIBS)
test_unit_SOURCES = $(HARNESS) tests/harness/shell.c tests/harness/shell.h

test_syscalls_CFLAGS = $(AM_CFLAGS) -pthread
test_syscalls_LDADD = $(CHECK_LIBS)
test_syscalls_SOURCES = $(HARNESS)

check_PROGRAMS += test-without
test_without_SOURCES = tests/harness/without.c
test_without_LDADD = $(SECCOMP_LIBS)

test_e2e_LDADD = $(CHECK_LIBS)
EXTRA_test_e2e_DEPENDENCIES = test-load$(EXEEXT) test-without$(EXEEXT)
test_e2e_SOURCES = $(HARNESS) tests/harness/shell.c tests/harness/shell.h

# programs.c has these assembled in, which the compiler's dependency files do not record.
JOB_FILES =
JOB_FILES += tests/e2e/jobs/bash.sh
JOB_FILES += tests/e2e/jobs/coreutils.sh
JOB_FILES += tests/e2e/jobs/dash.sh
JOB_FILES += tests/e2e/jobs/gcc.sh
JOB_FILES += tests/e2e/jobs/git.sh
JOB_FILES += tests/e2e/jobs/make.sh
JOB_FILES += tests/e2e/jobs/node.js
JOB_FILES += tests/e2e/jobs/python3.py
JOB_FILES += tests/e2e/jobs/sqlite3.sh
JOB_FILES += tests/e2e/jobs/tar.sh
JOB_OBJECT = tests/e2e/programs.$(OBJEXT)
$(JOB_OBJECT): $(JOB_FILES)
EXTRA_DIST += $(JOB_FILES)
test_e2e_SOURCES += tests/e2e/programs.c
test_e2e_SOURCES += tests/e2e/programs_round_trip.c

IMAGES_OBJECT = tests/e2e/images.$(OBJEXT)
$(IMAGES_OBJECT): tests/e2e/images/tools.sh
EXTRA_DIST += tests/e2e/images/tools.sh
test_e2e_SOURCES += tests/e2e/images.c
test_e2e_SOURCES += tests/e2e/copy.c
test_unit_SOURCES += tests/unit/parcel.c
test_unit_SOURCES += tests/unit/processor.c
test_unit_SOURCES += tests/unit/slot.c

MCP_OBJECT = tests/e2e/mcp.$(OBJEXT)
$(MCP_OBJECT): tests/e2e/mcp/client.mjs
EXTRA_DIST += tests/e2e/mcp/client.mjs tests/eslint.config.mjs tests/npm-install
test_e2e_SOURCES += tests/e2e/mcp.c

SECRETS_FILES =
SECRETS_FILES += tests/e2e/secrets/clients.py
SECRETS_FILES += tests/e2e/secrets/search.py
SECRETS_FILES += tests/e2e/secrets/site.py
SECRETS_OBJECT = tests/e2e/secrets.$(OBJEXT)
$(SECRETS_OBJECT): $(SECRETS_FILES)
EXTRA_DIST += $(SECRETS_FILES)
test_e2e_SOURCES += tests/e2e/secrets.c
test_unit_SOURCES += tests/unit/secret_filter.c

test_unit_SOURCES += tests/unit/harness.c
test_unit_SOURCES += tests/unit/git_identity.c
test_unit_SOURCES += tests/unit/host_run.c
test_unit_SOURCES += tests/unit/live.c
test_unit_SOURCES += tests/unit/view.c
test_e2e_SOURCES += tests/e2e/boxes.c
test_e2e_SOURCES += tests/e2e/cli.c
test_e2e_SOURCES += tests/e2e/lifecycle.c
test_e2e_SOURCES += tests/e2e/joins.c tests/e2e/many_commands.c
test_e2e_SOURCES += tests/e2e/sessions.c tests/e2e/sessions.h
test_e2e_SOURCES += tests/e2e/escapes.c
test_e2e_SOURCES += tests/e2e/live.c
test_e2e_SOURCES += tests/e2e/view.c
test_syscalls_SOURCES += tests/syscalls/attributes.c
test_syscalls_SOURCES += tests/syscalls/files.h
test_syscalls_SOURCES += tests/syscalls/folders.c
test_syscalls_SOURCES += tests/syscalls/inotify.c
test_syscalls_SOURCES += tests/syscalls/locks.c
test_syscalls_SOURCES += tests/syscalls/memory_files.c
test_syscalls_SOURCES += tests/syscalls/names.c
test_syscalls_SOURCES += tests/syscalls/open.c
test_syscalls_SOURCES += tests/syscalls/paths.c
test_syscalls_SOURCES += tests/syscalls/permissions.c
test_syscalls_SOURCES += tests/syscalls/dev.c
test_syscalls_SOURCES += tests/syscalls/pty.c tests/syscalls/pty.h
test_syscalls_SOURCES += tests/syscalls/pty_jobs.c
test_syscalls_SOURCES += tests/syscalls/pty_line.c
test_e2e_SOURCES += tests/e2e/stdio.c
test_e2e_SOURCES += tests/e2e/terminal.c
test_unit_SOURCES += tests/unit/changes.c
test_unit_SOURCES += tests/unit/held_paths.c
test_e2e_SOURCES += tests/e2e/apply.c tests/e2e/review.h
test_e2e_SOURCES += tests/e2e/apply_random.c tests/e2e/holds.c tests/e2e/undo.c
test_e2e_SOURCES += tests/e2e/diff.c
test_e2e_SOURCES += tests/e2e/stale.c
test_syscalls_SOURCES += tests/syscalls/descriptors.c
test_syscalls_SOURCES += tests/syscalls/read_write.c
test_syscalls_SOURCES += tests/syscalls/pipe.c
test_syscalls_SOURCES += tests/syscalls/splice.c
test_syscalls_SOURCES += tests/syscalls/poll.c
test_syscalls_SOURCES += tests/syscalls/epoll.c
test_syscalls_SOURCES += tests/syscalls/event_files.c
test_syscalls_SOURCES += tests/syscalls/unix_names.c
test_syscalls_SOURCES += tests/syscalls/unix_data.c
test_syscalls_SOURCES += tests/syscalls/unix_control.c
test_syscalls_SOURCES += tests/syscalls/sockets.h tests/syscalls/streams.h
test_unit_SOURCES += tests/unit/fd_cache.c tests/unit/store.c
test_unit_SOURCES += tests/unit/store_fixture.h
test_unit_SOURCES += tests/unit/store_format.c
test_unit_SOURCES += tests/unit/store_model.c tests/unit/store_base.c
test_unit_SOURCES += tests/unit/snapshot_import.c
test_e2e_SOURCES += tests/e2e/snapshots.c tests/e2e/setup.c
EXTRA_DIST += tests/unit/store_version_1.journal
test_unit_SOURCES += tests/unit/rewrite.c
test_syscalls_SOURCES += tests/syscalls/credentials.c tests/syscalls/privilege.h
test_syscalls_SOURCES += tests/syscalls/limits.c
test_syscalls_SOURCES += tests/syscalls/proc.c
test_syscalls_SOURCES += tests/syscalls/ptrace.c tests/syscalls/ptrace_events.c tests/syscalls/tracing.h
test_syscalls_SOURCES += tests/syscalls/seccomp.c tests/syscalls/usage.c
test_syscalls_SOURCES += tests/syscalls/system.c
test_syscalls_SOURCES += tests/syscalls/time.c
test_syscalls_SOURCES += tests/syscalls/timers.c
test_e2e_SOURCES += tests/e2e/overlay.c
test_e2e_SOURCES += tests/e2e/lane.c
test_e2e_SOURCES += tests/e2e/machine.c
test_unit_SOURCES += tests/unit/dentry.c
test_syscalls_SOURCES += tests/syscalls/fork.c
test_syscalls_SOURCES += tests/syscalls/exec.c
test_syscalls_SOURCES += tests/syscalls/signal.c
test_syscalls_SOURCES += tests/syscalls/frame.c
test_syscalls_SOURCES += tests/syscalls/thread.c
test_syscalls_SOURCES += tests/syscalls/mapping.c
test_e2e_SOURCES += tests/e2e/walls.c
test_e2e_SOURCES += tests/e2e/record.c tests/e2e/record_network.c tests/e2e/record_log.c
test_e2e_SOURCES += tests/e2e/record.h
test_unit_SOURCES += tests/unit/record.c
test_unit_SOURCES += tests/unit/broker.c
test_unit_SOURCES += tests/unit/gateway_jail.c
test_unit_SOURCES += tests/unit/name_check.c
test_unit_SOURCES += tests/unit/network_rules.c
test_unit_SOURCES += tests/unit/presets.c

# fixture.c has these assembled in.
GATEWAY_FILES = tests/e2e/gateway/client.py tests/e2e/gateway/servers.py
GATEWAY_FIXTURE = tests/e2e/gateway/fixture.$(OBJEXT)
$(GATEWAY_FIXTURE): $(GATEWAY_FILES)
EXTRA_DIST += $(GATEWAY_FILES)
test_e2e_SOURCES += tests/e2e/gateway/fixture.c tests/e2e/gateway/fixture.h
test_e2e_SOURCES += tests/e2e/gateway.c
test_e2e_SOURCES += tests/e2e/gateway_dns.c
test_e2e_SOURCES += tests/e2e/gateway_streams.c
test_e2e_SOURCES += tests/e2e/hiding.c
test_e2e_SOURCES += tests/e2e/platforms.c
test_e2e_SOURCES += tests/e2e/policy.c
test_e2e_SOURCES += tests/e2e/worktree.c
test_unit_SOURCES += tests/unit/policy_schema.c
test_unit_SOURCES += tests/unit/screen_mask.c
test_syscalls_SOURCES += tests/syscalls/inet.h tests/syscalls/interfaces.c tests/syscalls/udp.c
test_syscalls_SOURCES += tests/syscalls/tcp_connect.c tests/syscalls/tcp_data.c
test_unit_SOURCES += tests/unit/dns.c
test_e2e_SOURCES += tests/e2e/sockets.c
test_unit_SOURCES += tests/unit/uplink.c
EXTRA_DIST += tests/conformance
test_syscalls_SOURCES += tests/syscalls/sysv_ipc.c tests/syscalls/waiting.h

test_e2e_SOURCES += tests/e2e/stored_formats.c
SAMPLE_BOXES = tests/e2e/sample_box_1.tar.gz tests/e2e/sample_snapshot_1.tar.gz
SAMPLE_BOX_OBJECT = tests/e2e/stored_formats.$(OBJEXT)
$(SAMPLE_BOX_OBJECT): $(SAMPLE_BOXES)
EXTRA_DIST += $(SAMPLE_BOXES)
test_syscalls_SOURCES += tests/syscalls/aio.c tests/syscalls/futex.c tests/syscalls/mqueue.c
test_syscalls_SOURCES += tests/syscalls/residency.c

check_PROGRAMS += test-hog
test_hog_CFLAGS = $(AM_CFLAGS) -pthread
test_hog_SOURCES = tests/e2e/hog/main.c tests/e2e/hog/bounds.c tests/e2e/hog/bounds.h
EXTRA_test_e2e_DEPENDENCIES += test-hog$(EXEEXT)
test_e2e_SOURCES += tests/e2e/hog.h tests/e2e/bounds.c tests/e2e/box_limits.c tests/e2e/cgroup.c
test_unit_SOURCES += tests/unit/limit_values.c tests/unit/store_quota.c
test_syscalls_SOURCES += tests/syscalls/kernel.h
test_syscalls_SOURCES += tests/syscalls/reopen.c tests/syscalls/set_id.c
test_unit_SOURCES += tests/unit/scrub.c
test_e2e_SOURCES += tests/e2e/agents.c

DEBUGGERS_FILES = tests/conformance/debuggers/cases tests/conformance/debuggers/subject.c
DEBUGGERS_OBJECT = tests/e2e/debuggers.$(OBJEXT)
$(DEBUGGERS_OBJECT): $(DEBUGGERS_FILES)
test_e2e_SOURCES += tests/e2e/debuggers.c
# A guest and a sentry that misbehave.
check_PROGRAMS += test-hostile test-fallen-sentry
test_hostile_CFLAGS = $(AM_CFLAGS) -pthread
test_hostile_SOURCES = tests/walls/hostile.c tests/walls/hostile.h tests/walls/witness.h
test_hostile_SOURCES += tests/walls/scribble.c tests/walls/sweep.c
test_fallen_sentry_SOURCES = tests/walls/fallen_sentry.c
test_fallen_sentry_CFLAGS = $(turret_sentry_CFLAGS)
test_fallen_sentry_LDFLAGS = $(turret_sentry_LDFLAGS)
test_fallen_sentry_LDADD = $(turret_sentry_LDADD)
EXTRA_test_e2e_DEPENDENCIES += test-hostile$(EXEEXT) test-fallen-sentry$(EXEEXT)
test_e2e_LDADD += $(JANSSON_LIBS)
test_e2e_SOURCES += tests/e2e/walls.h tests/e2e/walls_fixture.c
test_e2e_SOURCES += tests/e2e/doctor.c tests/e2e/surface.c
test_e2e_SOURCES += tests/e2e/fallen_sentry.c tests/e2e/scribbling.c

# container.c has these assembled in.
CONTAINER_FILES = tests/e2e/container/job.sh tests/e2e/container/run.sh
CONTAINER_OBJECT = tests/e2e/container.$(OBJEXT)
$(CONTAINER_OBJECT): $(CONTAINER_FILES)
EXTRA_DIST += $(CONTAINER_FILES)
test_e2e_SOURCES += tests/e2e/container.c
test_syscalls_SOURCES += tests/syscalls/file_signals.c tests/syscalls/xattr.c
test_syscalls_SOURCES += tests/syscalls/stat_in_order.c tests/syscalls/readlink_again.c
test_syscalls_SOURCES += tests/syscalls/actor.h tests/syscalls/one_descriptor.c
test_syscalls_SOURCES += tests/syscalls/wrapper.c
check_PROGRAMS += test-load
test_load_CFLAGS = $(AM_CFLAGS) -pthread
test_load_LDFLAGS = -static
test_load_SOURCES = tests/e2e/load/main.c tests/e2e/load/load.h
test_load_SOURCES += tests/e2e/load/files.c tests/e2e/load/mix.c
test_e2e_SOURCES += tests/e2e/endurance.c tests/e2e/endurance.h
test_e2e_SOURCES += tests/e2e/births.c tests/e2e/full_disk.c tests/e2e/kills.c tests/e2e/steady.c

test_e2e_SOURCES += tests/e2e/examples.c
EXAMPLES_OBJECT = tests/e2e/examples.$(OBJEXT)
$(EXAMPLES_OBJECT): examples/fleet.py

# oci/fixture.c has these assembled in, and the examples for engines.
OCI_FILES = tests/e2e/oci/apart.sh tests/e2e/oci/common.sh tests/e2e/oci/containerd.sh
OCI_FILES += tests/e2e/oci/podman.sh tests/e2e/oci/cri.py tests/e2e/oci/image.py
OCI_FILES += tests/e2e/oci/peers.py tests/e2e/oci/registry.sh tests/e2e/oci/docker.sh
OCI_FILES += tests/e2e/oci/kubernetes.sh
OCI_OBJECT = tests/e2e/oci/fixture.$(OBJEXT)
$(OCI_OBJECT): $(OCI_FILES) examples/containerd.toml examples/containers.conf
$(OCI_OBJECT): examples/daemon.json examples/runtime-class.yaml examples/agent-job.yaml
EXTRA_DIST += $(OCI_FILES) tests/tools-install
test_e2e_SOURCES += tests/e2e/oci/fixture.c tests/e2e/oci/fixture.h
test_e2e_SOURCES += tests/e2e/oci.c tests/e2e/oci_engines.c tests/e2e/oci_network.c
test_e2e_SOURCES += tests/e2e/other_tools.c
test_unit_SOURCES += tests/unit/oci_walls.c
