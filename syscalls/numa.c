/* syscalls/numa.c - memory policy, on a machine with one node: every policy puts pages there. */
#include <linux/mempolicy.h>

#include "base/alloc.h"
#include "sentry/machine.h"
#include "syscalls/memory.h"

#define MAX_NODES     1024
#define MAX_MASK_BITS (PAGE_BYTES * 8)
#define NODE_FLAGS    (MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES)
/* In a task's policy: it names the node. */
#define NAMES_NODE (1 << 30)

enum { PREFERRED_MANY = 5, BALANCING = 1 << 13 };
enum { HAS_OURS = 1, HAS_OTHERS = 2 };

/* Which nodes a guest's mask names, or a negative errno. */
static int read_nodes(struct task *t, guest_addr mask, uint64_t max_node)
{
	uint64_t words[MAX_MASK_BITS / 64], bits = max_node - 1;
	int found = 0;

	if (!mask.raw || !bits)
		return 0;
	if (bits > MAX_MASK_BITS)
		return -EINVAL;
	if (copy_from_guest(t, words, mask, (bits + 63) / 64 * sizeof(*words)))
		return -EFAULT;
	for (uint64_t node = 0; node < bits; node++) {
		if (!(words[node / 64] >> node % 64 & 1))
			continue;
		if (node >= MAX_NODES)
			return -EINVAL;
		found |= node ? HAS_OTHERS : HAS_OURS;
	}
	return found;
}

/* The policy as a task keeps it, or a negative errno. */
static int read_policy(struct task *t, int mode, guest_addr mask, uint64_t max_node)
{
	unsigned kind = mode & ~(NODE_FLAGS | BALANCING);

	if (kind > PREFERRED_MANY || (mode & NODE_FLAGS) == NODE_FLAGS ||
	    ((mode & BALANCING) && kind != MPOL_BIND))
		return -EINVAL;

	int nodes = read_nodes(t, mask, max_node);

	if (nodes < 0)
		return nodes;
	if (kind == MPOL_DEFAULT)
		return nodes ? -EINVAL : MPOL_DEFAULT;
	if (kind == MPOL_LOCAL || (kind == MPOL_PREFERRED && !nodes))
		return nodes || (mode & NODE_FLAGS) ? -EINVAL : MPOL_LOCAL;
	if ((nodes & HAS_OURS) || (nodes && (mode & MPOL_F_RELATIVE_NODES)))
		return mode | NAMES_NODE;
	return -EINVAL;
}

long sys_set_mempolicy(struct task *t, const struct syscall_args *args)
{
	int policy = read_policy(t, arg_int(args, 0), arg_addr(args, 1), args->raw[2]);

	if (policy < 0)
		return policy;
	t->settings.memory_policy = policy;
	return 0;
}

static int give_policy(struct task *t, const struct syscall_args *args, int mode, bool names_node)
{
	uint64_t words[MAX_MASK_BITS / 64] = { names_node }, bits = args->raw[2] - 1;

	if (args->raw[0] && copy_to_guest(t, arg_addr(args, 0), &mode, sizeof(mode)))
		return -EFAULT;
	if (!args->raw[1])
		return 0;
	if (bits > MAX_MASK_BITS)
		return -EINVAL;
	return copy_to_guest(t, arg_addr(args, 1), words, (bits + 63) / 64 * sizeof(*words));
}

long sys_get_mempolicy(struct task *t, const struct syscall_args *args)
{
	uint64_t address = args->raw[3], flags = args->raw[4];
	int policy = t->settings.memory_policy;

	if ((args->raw[1] && !args->raw[2]) ||
	    (flags & ~(MPOL_F_NODE | MPOL_F_ADDR) && flags != MPOL_F_MEMS_ALLOWED))
		return -EINVAL;
	if (flags == MPOL_F_MEMS_ALLOWED)
		return give_policy(t, args, MPOL_DEFAULT, true);
	if (flags & MPOL_F_ADDR) {
		long err = check_mapped(t, page_down(address), PAGE_BYTES);

		/* MPOL_DEFAULT and the node's number are both 0. */
		return err == -ENOMEM ? -EFAULT : err ?: give_policy(t, args, 0, false);
	}
	if (address || (flags && (policy & ~(NODE_FLAGS | NAMES_NODE)) != MPOL_INTERLEAVE))
		return -EINVAL;
	return give_policy(t, args, flags ? 0 : policy & ~NAMES_NODE, policy & NAMES_NODE);
}

static int check_move_flags(const struct task *t, unsigned flags, unsigned known)
{
	if (flags & ~(known | MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
		return -EINVAL;
	return (flags & MPOL_MF_MOVE_ALL) && !creds_capable(t->creds, CAP_SYS_NICE) ? -EPERM : 0;
}

long sys_mbind(struct task *t, const struct syscall_args *args)
{
	int policy = read_policy(t, arg_int(args, 2), arg_addr(args, 3), args->raw[4]);
	long err = policy < 0 ? policy : check_move_flags(t, arg_uint(args, 5), MPOL_MF_STRICT);

	err = err ?: check_mapped(t, args->raw[0], args->raw[1]);
	return err == -ENOMEM ? -EFAULT : err;
}

static int find_target(struct task *t, pid_t pid, struct process **target)
{
	const struct task *thread = task_find(t->process->pids, pid ?: t->tid);

	*target = thread ? thread->process : process_find(t->process->pids, pid);
	if (!*target)
		return -ESRCH;
	if (!task_may_inspect(t, *target))
		return -EPERM;
	return thread ? 0 : -EINVAL;
}

long sys_migrate_pages(struct task *t, const struct syscall_args *args)
{
	int from = read_nodes(t, arg_addr(args, 2), args->raw[1]);
	int to = from < 0 ? from : read_nodes(t, arg_addr(args, 3), args->raw[1]);
	struct process *target;
	int err = to < 0 ? to : find_target(t, arg_int(args, 0), &target);

	if (err)
		return err;
	if ((to & HAS_OTHERS) && !creds_capable(t->creds, CAP_SYS_NICE))
		return -EPERM;
	return to & HAS_OURS ? 0 : -EINVAL;
}

static guest_addr element(const struct syscall_args *args, int array, size_t index, size_t size)
{
	return guest_addr_of(args->raw[array] + index * size);
}

static int locate_page(struct task *t, const struct syscall_args *args, int pagemap, size_t index)
{
	uint64_t address;
	uint8_t present = 0;
	int node = 0;

	if (copy_from_guest(t, &address, element(args, 2, index, sizeof(address)),
			    sizeof(address)) ||
	    (args->raw[3] &&
	     copy_from_guest(t, &node, element(args, 3, index, sizeof(node)), sizeof(node))))
		return -EFAULT;
	if (node)
		return -ENODEV;

	int status = pages_present(pagemap, address, 1, &present) ? -EFAULT : present ? 0 : -ENOENT;

	return copy_to_guest(t, element(args, 4, index, sizeof(status)), &status, sizeof(status));
}

long sys_move_pages(struct task *t, const struct syscall_args *args)
{
	struct call_state *state = call_state(t);
	struct process *target;
	int err = check_move_flags(t, arg_uint(args, 5), 0)
			  ?: find_target(t, arg_int(args, 0), &target);

	if (err)
		return err;

	scoped_fd int pagemap = process_open_host_file(target, HOST_PROC_PAGEMAP);
	size_t end = min(arg_size(args, 1), state->done + PAGES_AT_ONCE);

	for (; state->done < end && !err; state->done++)
		err = locate_page(t, args, pagemap, state->done);
	if (err || end == arg_size(args, 1))
		return err;
	/* Others get their turn. */
	task_wait_until(t, monotonic_now());
	return task_park(t, -ERESTARTNOINTR);
}
