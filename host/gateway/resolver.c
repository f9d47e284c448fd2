#include "host/gateway/resolver.h"

#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "host/gateway/engine.h"
#include "host/network/address.h"

#define THREADS_MAX	16
#define QUERIES_MAX	LINK_CONNECTIONS_MAX
#define ANSWER_LIFETIME (10 * SECOND)

struct query {
	struct map_link by_name;
	struct list link; /* in `asked`, `answered` or `kept`; in none while a thread has it */
	struct list lookups;
	nanos expiry; /* 0 until the loop has seen the answer */
	struct addresses answer;
	char name[];
};

static struct map queries;
static struct list kept;
static struct op wake;
static int wake_fd;

/* The lock guards these four. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_asked = PTHREAD_COND_INITIALIZER;
static struct list asked, answered;
static size_t thread_count, unanswered;

static void resolve(const char *name, struct addresses *answer)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	answer->error = getaddrinfo(name, NULL, &hints, &found);
	if (answer->error)
		return;
	for (struct addrinfo *one = found; one && answer->count < ADDRESSES_MAX; one = one->ai_next)
		answer->list[answer->count++] = address_of_socket(one->ai_addr);
	freeaddrinfo(found);
}

static void *work(void *unused)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		struct query *query = list_first(&asked, struct query, link);

		if (!query) {
			pthread_cond_wait(&more_asked, &lock);
			continue;
		}
		list_remove(&query->link);
		pthread_mutex_unlock(&lock);
		resolve(query->name, &query->answer);
		pthread_mutex_lock(&lock);
		list_append(&answered, &query->link);
		unanswered--;
		eventfd_write(wake_fd, 1);
	}
	return NULL;
}

static void ask(struct query *query)
{
	pthread_t thread;

	pthread_mutex_lock(&lock);
	list_append(&asked, &query->link);
	if (++unanswered > thread_count && thread_count < THREADS_MAX &&
	    !pthread_create(&thread, NULL, work, NULL))
		thread_count++;
	if (!thread_count)
		die("the gateway cannot start a thread to resolve names");
	pthread_cond_signal(&more_asked);
	pthread_mutex_unlock(&lock);
}

static void drop(struct query *query)
{
	list_remove(&query->link);
	map_remove(&queries, &query->by_name);
	free(query);
}

static struct query *take_answered(void)
{
	pthread_mutex_lock(&lock);

	struct query *query = list_first(&answered, struct query, link);

	if (query)
		list_remove(&query->link);
	pthread_mutex_unlock(&lock);
	return query;
}

static void deliver_answers(struct op *op, ssize_t events)
{
	eventfd_t count;

	eventfd_read(wake_fd, &count);
	for (struct query *query; (query = take_answered());) {
		list_for_each(lookup, &query->lookups, struct lookup, link) {
			list_remove(&lookup->link);
			lookup->done(lookup, &query->answer);
		}
		query->expiry = monotonic_now() + ANSWER_LIFETIME;
		list_append(&kept, &query->link);
		if (query->answer.error)
			drop(query);
	}
	op_poll(op, wake_fd, POLLIN);
}

void resolver_start(void)
{
	wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (wake_fd < 0)
		die("cannot start the gateway's resolver: %m");
	wake.done = deliver_answers;
	op_poll(&wake, wake_fd, POLLIN);
}

static struct query *find_or_ask(const char *name)
{
	size_t size = strlen(name) + 1;
	uint64_t hash = hash_bytes(name, size, 0);

	map_for_each_match(query, &queries, hash, struct query, by_name) {
		if (!strcmp(query->name, name))
			return query;
	}
	if (queries.count >= QUERIES_MAX)
		return NULL;

	struct query *query = alloc_zeroed(sizeof(*query) + size);

	memcpy(query->name, name, size);
	map_insert(&queries, &query->by_name, hash);
	ask(query);
	return query;
}

void lookup_start(struct lookup *lookup, const char *name)
{
	nanos now = monotonic_now();

	list_for_each(old, &kept, struct query, link) {
		if (old->expiry > now && queries.count < QUERIES_MAX)
			break;
		drop(old);
	}

	struct query *query = find_or_ask(name);

	if (!query)
		lookup->done(lookup, &(struct addresses){ .error = EAI_AGAIN });
	else if (query->expiry)
		lookup->done(lookup, &query->answer);
	else
		list_append(&query->lookups, &lookup->link);
}

void lookup_cancel(struct lookup *lookup)
{
	list_remove(&lookup->link);
}
