/* netstack/options.c - the options of SOL_SOCKET, after socket(7). */
#include "netstack/socket.h"

/* Linux's bounds, after its doubling. */
#define SEND_BUFFER_MIN	   4608
#define RECEIVE_BUFFER_MIN 2304
#define BUFFER_MAX	   (8 * MIB)
#define FORCED_BUFFER_MAX  (256 * MIB)

#define UNPRIVILEGED_PRIORITY_MAX 6

static bool is_switch(int option)
{
	switch (option) {
	case SO_BROADCAST:
	case SO_DEBUG:
	case SO_DONTROUTE:
	case SO_KEEPALIVE:
	case SO_OOBINLINE:
	case SO_PASSCRED:
	case SO_PASSSEC:
	case SO_REUSEADDR:
	case SO_REUSEPORT:
		return true;
	default:
		return false;
	}
}

static int get_number(struct socket *socket, int option, int *number)
{
	switch (option) {
	case SO_DOMAIN:
		*number = socket->family;
		return 0;
	case SO_TYPE:
		*number = socket->type;
		return 0;
	case SO_PROTOCOL:
		*number = socket->protocol;
		return 0;
	case SO_ERROR:
		*number = -socket_take_error(socket);
		return 0;
	case SO_ACCEPTCONN:
		*number = socket->listening;
		return 0;
	case SO_SNDBUF:
		*number = socket->send_buffer;
		return 0;
	case SO_RCVBUF:
		*number = socket->receive_buffer;
		return 0;
	case SO_PRIORITY:
		*number = socket->priority;
		return 0;
	case SO_RCVLOWAT:
		*number = socket->low_mark;
		return 0;
	case SO_SNDLOWAT:
		*number = 1;
		return 0;
	default:
		if (!is_switch(option))
			return -ENOPROTOOPT;
		*number = socket_switch(socket, option);
		return 0;
	}
}

static nanos *timeout_of(struct file *file, int option)
{
	return option == SO_RCVTIMEO ? &file->read_timeout : &file->write_timeout;
}

int socket_get_option(struct file *file, int level, int option, struct option_value *value)
{
	struct socket *socket = file_socket(file);

	if (level != SOL_SOCKET)
		return socket->ops->get_option
			       ? socket->ops->get_option(socket, level, option, value)
			       : -EOPNOTSUPP;
	switch (option) {
	case SO_RCVTIMEO:
	case SO_SNDTIMEO:
		value->time = nanos_to_timeval(*timeout_of(file, option));
		value->length = sizeof(value->time);
		return 0;
	case SO_LINGER:
		value->linger = socket->linger;
		value->length = sizeof(value->linger);
		return 0;
	case SO_PEERCRED:
		value->ucred = socket->peer;
		value->length = sizeof(value->ucred);
		return 0;
	default:
		value->length = sizeof(value->number);
		return get_number(socket, option, &value->number);
	}
}

static int set_timeout(nanos *timeout, const struct option_value *value)
{
	struct timeval time = value->time;

	if (value->length < sizeof(time))
		return -EINVAL;
	if (time.tv_usec < 0 || time.tv_usec >= SECOND / MICROSECOND)
		return -EDOM;
	if (time.tv_sec < 0) {
		*timeout = 1; /* never wait */
		return 0;
	}
	*timeout = timespec_to_nanos((struct timespec){ time.tv_sec, time.tv_usec * MICROSECOND });
	if (*timeout == NEVER)
		*timeout = 0;
	return 0;
}

static int set_linger(struct socket *socket, const struct option_value *value)
{
	if (value->length < sizeof(value->linger))
		return -EINVAL;
	socket->linger.l_onoff = value->linger.l_onoff != 0;
	if (socket->linger.l_onoff)
		socket->linger.l_linger = value->linger.l_linger;
	return 0;
}

static int buffer_size(int asked, size_t least, bool forced)
{
	size_t size = 2 * (size_t)(unsigned)asked;

	return (int)max(min(size, forced ? FORCED_BUFFER_MAX : BUFFER_MAX), least);
}

static int check_privilege(struct task *t, int option, int number)
{
	if (creds_capable(task_creds(t), CAP_NET_ADMIN))
		return 0;
	if (option == SO_SNDBUFFORCE || option == SO_RCVBUFFORCE)
		return -EPERM;
	if (option == SO_PRIORITY && (unsigned)number > UNPRIVILEGED_PRIORITY_MAX)
		return -EPERM;
	return option == SO_DEBUG && number ? -EACCES : 0;
}

int socket_set_option(struct task *t, struct file *file, int level, int option,
		      const struct option_value *value)
{
	struct socket *socket = file_socket(file);
	int number = value->number;

	if (level != SOL_SOCKET)
		return socket->ops->set_option
			       ? socket->ops->set_option(socket, level, option, value)
			       : -EOPNOTSUPP;
	if (value->length < sizeof(number))
		return -EINVAL;

	int err = check_privilege(t, option, number);

	if (err)
		return err;
	switch (option) {
	case SO_RCVTIMEO:
	case SO_SNDTIMEO:
		return set_timeout(timeout_of(file, option), value);
	case SO_LINGER:
		return set_linger(socket, value);
	case SO_SNDBUF:
	case SO_SNDBUFFORCE:
		socket->send_buffer = buffer_size(number, SEND_BUFFER_MIN, option != SO_SNDBUF);
		wake_up(&socket->waiters, POLLOUT);
		return 0;
	case SO_RCVBUF:
	case SO_RCVBUFFORCE:
		socket->receive_buffer =
			buffer_size(number, RECEIVE_BUFFER_MIN, option != SO_RCVBUF);
		return 0;
	case SO_PRIORITY:
		socket->priority = number;
		return 0;
	case SO_RCVLOWAT:
		/* The other protocols would not heed it. */
		if (socket->protocol != IPPROTO_TCP)
			return -ENOPROTOOPT;
		socket->low_mark = number < 0 ? INT32_MAX : max(number, 1);
		wake_up(&socket->waiters, POLLIN);
		return 0;
	default:
		if (!is_switch(option))
			return -ENOPROTOOPT;
		socket->switches &= ~(1ULL << option);
		socket->switches |= (uint64_t)(number != 0) << option;
		return 0;
	}
}
