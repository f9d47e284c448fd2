/* syscalls/poll.c - poll, select and their variants.
 * Each run polls every descriptor, and until it finds one ready also joins their queues. */
#include <sys/resource.h>

#include "base/alloc.h"
#include "sentry/run.h"
#include "syscalls/poll.h"
#include "syscalls/syscalls.h"

#define POLL_BATCH 128
#define WORD_BITS  64

enum { READ_SET, WRITE_SET, EXCEPT_SET, SET_COUNT };

static const uint32_t set_events[SET_COUNT] = {
	[READ_SET] = POLLIN | POLLRDNORM | POLLRDBAND | POLLHUP | POLLERR,
	[WRITE_SET] = POLLOUT | POLLWRNORM | POLLWRBAND | POLLERR,
	[EXCEPT_SET] = POLLPRI,
};

int timeout_from_timespec(struct task *t, guest_addr address, nanos *timeout)
{
	struct timespec time;

	*timeout = NEVER;
	if (!address.raw)
		return 0;
	if (copy_from_guest(t, &time, address, sizeof(time)))
		return -EFAULT;
	if (!timespec_valid(time))
		return -EINVAL;
	*timeout = timespec_to_nanos(time);
	return 0;
}

static int timeout_from_timeval(struct task *t, guest_addr address, nanos *timeout)
{
	const long per_second = SECOND / MICROSECOND;
	struct timeval given;
	struct timespec time;

	*timeout = NEVER;
	if (!address.raw)
		return 0;
	if (copy_from_guest(t, &given, address, sizeof(given)))
		return -EFAULT;
	time.tv_nsec = given.tv_usec % per_second * MICROSECOND;
	if (__builtin_add_overflow(given.tv_sec, given.tv_usec / per_second, &time.tv_sec) ||
	    !timespec_valid(time))
		return -EINVAL;
	*timeout = timespec_to_nanos(time);
	return 0;
}

static nanos time_left(struct task *t, nanos timeout)
{
	return max(call_deadline(t, timeout) - monotonic_now(), 0L);
}

long wait_for_events(struct task *t, nanos timeout, long interrupted)
{
	if (timeout != NEVER) {
		if (!timeout || !time_left(t, timeout))
			return 0;
		task_wait_until(t, call_deadline(t, timeout));
	}
	return task_park(t, interrupted);
}

/* Unlike epoll, these report a signal ahead of a timeout. */
static long none_ready(struct task *t, nanos timeout)
{
	if (timeout && waits_exhausted())
		return -ENOMEM;
	return task_signal_pending(t) ? task_park(t, -ERESTARTNOHAND)
				      : wait_for_events(t, timeout, -ERESTARTNOHAND);
}

/* Tells the guest how much of its timeout is left, once the call has a `result`. As on Linux,
 * a timeout that cannot be written is no error. */
static long store_time_left(struct task *t, guest_addr address, nanos timeout, bool as_timeval,
			    long result)
{
	if (result == -EPARKED || !timeout || timeout == NEVER)
		return result;

	nanos left = time_left(t, timeout);
	struct timespec spec = nanos_to_timespec(left);
	struct timeval val = nanos_to_timeval(left);
	int err = as_timeval ? copy_to_guest(t, address, &val, sizeof(val))
			     : copy_to_guest(t, address, &spec, sizeof(spec));

	return err && result == -ERESTARTNOHAND ? -EINTR : result;
}

static uint32_t poll_descriptor(struct task *t, int fd, uint32_t events, bool wait)
{
	struct file *file = fd_table_peek(task_files(t), fd, NULL);

	if (!file || file->flags & O_PATH)
		return POLLNVAL;
	return file_poll_task(t, file, events, wait) & events;
}

/* Returns how many of the entries are ready. */
static long poll_batch(struct task *t, guest_addr address, size_t count, bool wait)
{
	struct pollfd entries[POLL_BATCH];
	bool changed = false;
	long ready = 0;

	if (copy_from_guest(t, entries, address, count * sizeof(*entries)))
		return -EFAULT;
	for (struct pollfd *entry = entries; entry < entries + count; entry++) {
		uint32_t events = (uint16_t)entry->events | POLLERR | POLLHUP;
		short found = 0;

		if (entry->fd >= 0)
			found = (short)poll_descriptor(t, entry->fd, events, wait && !ready);
		changed |= found != entry->revents;
		entry->revents = found;
		ready += found != 0;
	}
	if (changed && copy_to_guest(t, address, entries, count * sizeof(*entries)))
		return -EFAULT;
	return ready;
}

static long poll_array(struct task *t, guest_addr array, size_t count, nanos timeout)
{
	long ready = 0;

	if (count > min(task_rlimit(t, RLIMIT_NOFILE), (uint64_t)FD_LIMIT))
		return -EINVAL;
	for (size_t done = 0; done < count; done += POLL_BATCH) {
		guest_addr batch;

		if (guest_addr_add(array, done * sizeof(struct pollfd), &batch))
			return -EFAULT;

		long found = poll_batch(t, batch, min(count - done, (size_t)POLL_BATCH),
					timeout && !ready);

		if (found < 0)
			return found;
		ready += found;
	}
	return ready ? ready : none_ready(t, timeout);
}

long sys_poll(struct task *t, const struct syscall_args *args)
{
	return poll_array(t, arg_addr(args, 0), arg_uint(args, 1),
			  timeout_from_milliseconds(arg_int(args, 2)));
}

long sys_ppoll(struct task *t, const struct syscall_args *args)
{
	nanos timeout;
	int err = timeout_from_timespec(t, arg_addr(args, 2), &timeout);

	if (!err)
		err = task_use_call_mask(t, arg_addr(args, 3), arg_size(args, 4));
	if (err)
		return err;
	return store_time_left(t, arg_addr(args, 2), timeout, false,
			       poll_array(t, arg_addr(args, 0), arg_uint(args, 1), timeout));
}

/* Leaves only the ready ones among the 64 descriptors from `first` in `bits`, and counts them. */
static long select_word(struct task *t, int first, uint64_t bits[SET_COUNT], bool wait)
{
	long ready = 0;

	for (uint64_t left = bits[READ_SET] | bits[WRITE_SET] | bits[EXCEPT_SET]; left;
	     left &= left - 1) {
		int fd = first + __builtin_ctzll(left);
		uint64_t bit = left & -left;
		uint32_t events = 0;

		if (!fd_table_peek(task_files(t), fd, NULL))
			return -EBADF;
		for (int set = 0; set < SET_COUNT; set++)
			events |= bits[set] & bit ? set_events[set] : 0;
		events = poll_descriptor(t, fd, events, wait && !ready);
		for (int set = 0; set < SET_COUNT; set++) {
			if (!(events & (set_events[set] | POLLNVAL)))
				bits[set] &= ~bit;
			ready += (bits[set] & bit) != 0;
		}
	}
	return ready;
}

/* `sets` holds the three sets, of `words` each, one after another. */
static long select_sets(struct task *t, int count, uint64_t *sets, size_t words, bool wait)
{
	long ready = 0;

	for (size_t word = 0; word < words; word++) {
		int first = (int)word * WORD_BITS;
		uint64_t mask = count - first < WORD_BITS ? (1ULL << (count - first)) - 1 : ~0ULL;
		uint64_t bits[SET_COUNT];

		for (int set = 0; set < SET_COUNT; set++)
			bits[set] = sets[set * words + word] & mask;

		long found = select_word(t, first, bits, wait && !ready);

		if (found < 0)
			return found;
		ready += found;
		for (int set = 0; set < SET_COUNT; set++)
			sets[set * words + word] = bits[set];
	}
	return ready;
}

static int copy_sets(struct task *t, const struct syscall_args *args, uint64_t *sets, size_t words,
		     bool out)
{
	for (int set = 0; set < SET_COUNT && words; set++, sets += words) {
		guest_addr address = arg_addr(args, 1 + set);
		size_t size = words * sizeof(*sets);

		if (address.raw && (out ? copy_to_guest(t, address, sets, size)
					: copy_from_guest(t, sets, address, size)))
			return -EFAULT;
	}
	return 0;
}

static long select_descriptors(struct task *t, const struct syscall_args *args, nanos timeout)
{
	/* Programs pass a count that is far beyond their sets, and rely on this cut. */
	int count = min(arg_int(args, 0), fd_table_size(task_files(t)));

	if (count < 0)
		return -EINVAL;

	size_t words = (count + WORD_BITS - 1) / WORD_BITS;
	scoped_free uint64_t *sets = alloc_zeroed(max(words, 1UL) * SET_COUNT * sizeof(*sets));

	if (copy_sets(t, args, sets, words, false))
		return -EFAULT;

	long ready = select_sets(t, count, sets, words, timeout);

	if (!ready)
		ready = none_ready(t, timeout);
	return ready >= 0 && copy_sets(t, args, sets, words, true) ? -EFAULT : ready;
}

long sys_select(struct task *t, const struct syscall_args *args)
{
	nanos timeout;
	int err = timeout_from_timeval(t, arg_addr(args, 4), &timeout);

	if (err)
		return err;
	return store_time_left(t, arg_addr(args, 4), timeout, true,
			       select_descriptors(t, args, timeout));
}

long sys_pselect6(struct task *t, const struct syscall_args *args)
{
	struct {
		guest_addr set;
		size_t size;
	} mask = { 0 };
	nanos timeout;

	if (args->raw[5] && copy_from_guest(t, &mask, arg_addr(args, 5), sizeof(mask)))
		return -EFAULT;

	int err = timeout_from_timespec(t, arg_addr(args, 4), &timeout);

	if (!err)
		err = task_use_call_mask(t, mask.set, mask.size);
	if (err)
		return err;
	return store_time_left(t, arg_addr(args, 4), timeout, false,
			       select_descriptors(t, args, timeout));
}
