/* Limits through cgroup v2. These run only in `./dev test --old-kernel`, where TURRET_TEST_CGROUP
 * names a group that is delegated to the user, who is in its child "shell". */
#include "tests/e2e/hog.h"

#define START "sh -c 'echo up; sleep 50' >out & " AWAIT_SENTRY
#define GROUP "group=/sys/fs/cgroup$(cut -c 4- /proc/$sentry/cgroup); "
#define STOP  "kill $turret; wait $turret; "

static const char *top(void)
{
	return getenv("TURRET_TEST_CGROUP");
}

TEST_IF(a_box_gets_a_group_beside_turrets_own_for_the_run, top())
{
	ck_assert_output(
		test_format("%s\n67108864\n0\n50000 100000\n1034\nall in\nremoved\n", top()),
		"turret run --rm --memory 64M --cpus 0.5 --pids 10 " START GROUP
		"dirname $group; cd $group; cat memory.max memory.swap.max cpu.max pids.max; cd /; "
		"[ $(wc -l <$group/cgroup.procs) -gt $(wc -w </proc/$sentry/task/$sentry/children) ] && "
		"echo all in; " STOP "[ -e $group ] || echo removed");
}

TEST_IF(without_a_limit_there_is_no_group, top())
{
	ck_assert_output("shell\n", "turret run --rm --timeout 1h " START GROUP
				    "basename $group; " STOP "true");
}

/* Sampling would need Turret to run. */
TEST_IF(the_kernel_holds_the_memory_limit, top())
{
	install_hog();
	ck_assert_output(
		"137\nturret: the box reached its limit of 48 MiB of memory, so its largest process "
		"was killed; --memory sets the limit\n",
		"turret run --rm --memory 48M sh -c 'echo up; until [ -e go ]; do sleep 0.2; done; "
		"exec ./hog private 200' >out 2>err & " AWAIT_SENTRY GROUP
		"kill -STOP $turret; touch go; "
		"until grep -q '^oom_kill 1' $group/memory.events; do sleep 0.05; done; "
		"kill -CONT $turret; wait $turret; echo $?; cat err");
}

TEST_IF(turret_steps_aside_in_a_group_of_its_own, top())
{
	ck_assert_output(
		"scope\n67108864\nclean\n",
		"scope=%s/scope; mkdir $scope; "
		"sh -c 'echo $$ >$0/cgroup.procs; exec \"$@\"' $scope turret run --rm --lane off --memory 64M " START
			GROUP "basename $(dirname $group); cat $group/memory.max; " STOP
		"rmdir $scope && echo clean",
		top());
}

TEST_IF(a_scope_of_systemds_is_a_group_of_turrets_own, top())
{
	shell_ok("mkdir -p ~/.config/systemd/user ~/run %s/manager && cd ~/.config/systemd/user && "
		 "echo '[Unit]' | tee default.target >basic.target",
		 top());
	ck_assert_output(
		"scope\n67108864\n",
		"export XDG_RUNTIME_DIR=~/run; echo $$ >%s/manager/cgroup.procs; "
		"/usr/lib/systemd/systemd --user >log 2>&1 & "
		"until systemd-run --user --scope true 2>/dev/null; do sleep 0.2; done; "
		"systemd-run --user --scope -p Delegate=yes turret run --rm --memory 64M " START
			GROUP "dirname $group | sed 's/.*[.]//'; cat $group/memory.max; " STOP
		"true",
		top());
}

TEST_IF(a_box_does_not_leave_a_group_that_has_limits, top())
{
	install_hog();
	ck_assert_output("limited\n137\n",
			 "own=%s/limited; mkdir $own; echo 1G >$own/memory.max; "
			 "echo $$ >$own/cgroup.procs; turret run --rm --memory 48M " START GROUP
			 "basename $group; " STOP
			 "turret run --rm --memory 48M ./hog private 96; echo $?",
			 top());
}

TEST_IF(the_group_of_a_killed_turret_is_removed_by_the_next, top())
{
	shell_ok("turret run --rm --pids 10 " START GROUP "kill -KILL $turret; wait $turret; "
		 "until grep -q 'populated 0' $group/cgroup.events; do sleep 0.05; done; "
		 "turret run --rm --pids 10 true && [ ! -e $group ]");
}
