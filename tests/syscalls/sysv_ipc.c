/* System V shared memory, semaphores and message queues. */
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tests/syscalls/files.h"
#include "tests/syscalls/waiting.h"

#define PAGE 4096L

struct note {
	long type;
	char text[8192];
};

static key_t own_key(void)
{
	return ftok(".", 't') ^ getpid() << 8;
}

static struct shmid_ds segment_status(int id)
{
	struct shmid_ds status;

	ck_assert_ok(shmctl(id, IPC_STAT, &status));
	return status;
}

static int operate(int id, int number, int change, int flags)
{
	return semop(id, &(struct sembuf){ number, (short)change, (short)flags }, 1);
}

static void send_note(int id, long type, const char *text)
{
	struct note note = { .type = type };

	memcpy(note.text, text, strlen(text));
	ck_assert_ok(msgsnd(id, &note, strlen(text), 0));
}

static char *next_note(int id, long type, int flags)
{
	struct note *note = test_alloc(sizeof(*note));

	ck_assert_ok(msgrcv(id, note, 100, type, flags | IPC_NOWAIT));
	return note->text;
}

TEST(keys_name_one_object)
{
	key_t key = own_key();

	ck_assert_errno(shmget(key, 10, 0600), ENOENT);
	ck_assert_errno(shmget(key, 0, IPC_CREAT | 0600), EINVAL);

	int id = ck_assert_ok(shmget(key, 10, IPC_CREAT | 0600));

	ck_assert_int_eq(shmget(key, 0, 0), id);
	ck_assert_errno(shmget(key, 11, 0), EINVAL);
	ck_assert_errno(shmget(key, 10, IPC_CREAT | IPC_EXCL), EEXIST);
	ck_assert_errno(msgget(key, 0), ENOENT);
	ck_assert_contains(test_read_file("/proc/sysvipc/shm"),
			   test_format("%10d %10d   600 %21d", key, id, 10));
	ck_assert_ok(shmctl(id, IPC_RMID, NULL));

	int next = ck_assert_ok(shmget(key, 10, IPC_CREAT | IPC_EXCL | 0600));

	ck_assert_errno(shmctl(id, IPC_RMID, NULL), EINVAL);
	ck_assert_ok(shmctl(next, IPC_RMID, NULL));
}

TEST(segment_counts_attachments_through_fork_exec_and_removal)
{
	int id = ck_assert_ok(shmget(own_key(), 100, IPC_CREAT | 0600));
	char *bytes = ck_assert_ok(shmat(id, NULL, 0));

	ck_assert_exits(in_child(bytes[PAGE - 1] = (char)segment_status(id).shm_nattch), 0);
	ck_assert_int_eq(bytes[PAGE - 1], 2);
	ck_assert_exits(in_child(execlp("sh", "sh", "-c",
					test_format("grep -q ' %d  *600 .* %d  *[0-9]*  *1 ' "
						    "/proc/sysvipc/shm",
						    id, getppid()),
					NULL)),
			0);
	ck_assert_int_eq(segment_status(id).shm_nattch, 1);
	ck_assert_ok(shmctl(id, IPC_RMID, NULL));
	ck_assert_errno(shmget(own_key(), 0, 0), ENOENT);
	ck_assert_int_eq(segment_status(id).shm_perm.mode, SHM_DEST | 0600);

	char *again = ck_assert_ok(shmat(id, NULL, SHM_RDONLY));

	ck_assert_int_eq(again[PAGE - 1], 2);
	ck_assert_killed(in_child(*again = 1), SIGSEGV);
	ck_assert_ok(shmdt(again));
	ck_assert_errno(shmdt(again), EINVAL);
	ck_assert_ok(shmdt(bytes));
	ck_assert_errno(shmat(id, NULL, 0), EINVAL);
}

TEST(segment_is_placed_and_detached_around_other_mappings)
{
	int id = ck_assert_ok(shmget(IPC_PRIVATE, 3 * PAGE, 0600));
	char *place = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_errno(shmat(id, place, 0), EINVAL);
	ck_assert_errno(shmat(id, place + 1, SHM_REMAP), EINVAL);
	ck_assert_ptr_eq(shmat(id, place + 1, SHM_REMAP | SHM_RND), place);
	ck_assert_ok(shmctl(id, IPC_RMID, NULL));
	ck_assert_contains(test_read_file("/proc/self/maps"), "/SYSV00000000 (deleted)");
	ck_assert_ok(mmap(place + PAGE, PAGE, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0));
	ck_assert_ok(shmdt(place));
	ck_assert_errno(msync(place, PAGE, 0), ENOMEM);
	ck_assert_ok(msync(place + PAGE, PAGE, 0));
	ck_assert_errno(msync(place + 2 * PAGE, PAGE, 0), ENOMEM);
}

TEST_IF(other_users_get_what_the_mode_gives, !geteuid())
{
	int id = ck_assert_ok(semget(IPC_PRIVATE, 1, 0604));

	ck_assert_exits(in_child({
				become_ordinary();
				ck_assert_ok(operate(id, 0, 0, 0));
				ck_assert_errno(operate(id, 0, 1, 0), EACCES);
				ck_assert_errno(semctl(id, 0, IPC_RMID), EPERM);
			}),
			0);
	ck_assert_ok(semctl(id, 0, IPC_RMID));
}

TEST(semaphore_operations_happen_together_or_not_at_all)
{
	int id = ck_assert_ok(semget(IPC_PRIVATE, 2, 0600));
	struct sembuf both[] = { { 0, 1, 0 }, { 1, -1, IPC_NOWAIT } };
	unsigned short values[] = { 5, 1 };

	ck_assert_errno(semop(id, both, 2), EAGAIN);
	ck_assert_int_eq(semctl(id, 0, GETVAL), 0);
	ck_assert_ok(semctl(id, 0, SETALL, values));
	ck_assert_ok(semop(id, both, 2));
	ck_assert_ok(semctl(id, 0, GETALL, values));
	ck_assert(values[0] == 6 && values[1] == 0);
	ck_assert_int_eq(semctl(id, 1, GETPID), getpid());
	ck_assert_errno(operate(id, 2, 1, 0), EFBIG);
	ck_assert_errno(operate(id, 0, 32767, 0), ERANGE);
	ck_assert_errno(semop(id, test_bad_pointer(), 1), EFAULT);
	ck_assert_errno(
		semtimedop(id, &(struct sembuf){ 1, -1, 0 }, 1, &(struct timespec){ 0, 1000000 }),
		EAGAIN);
	keep_interrupting();
	ck_assert_errno(operate(id, 1, -1, 0), EINTR);
	ck_assert_ok(semctl(id, 0, IPC_RMID));
}

TEST(semaphore_sleepers_are_counted_woken_and_told_of_removal)
{
	int id = ck_assert_ok(semget(IPC_PRIVATE, 2, 0600));

	ck_assert_ok(semctl(id, 1, SETVAL, 1));

	pid_t taker = in_child(ck_assert_ok(operate(id, 0, -1, 0)));
	pid_t watcher = in_child(ck_assert_errno(operate(id, 1, 0, 0), EIDRM));

	wait_until(semctl(id, 0, GETNCNT) == 1 && semctl(id, 1, GETZCNT) == 1);
	ck_assert_ok(operate(id, 0, 1, 0));
	ck_assert_exits(taker, 0);
	ck_assert_int_eq(semctl(id, 0, GETNCNT), 0);
	ck_assert_ok(semctl(id, 0, IPC_RMID));
	ck_assert_exits(watcher, 0);
}

TEST(undo_runs_at_death_unless_the_value_was_set)
{
	int id = ck_assert_ok(semget(IPC_PRIVATE, 2, 0600));
	pid_t child = in_child(operate(id, 0, 3, SEM_UNDO), operate(id, 1, 3, SEM_UNDO), pause());

	wait_until(semctl(id, 1, GETVAL) == 3);
	ck_assert_ok(semctl(id, 1, SETVAL, 7));
	kill(child, SIGKILL);
	ck_assert_ok(operate(id, 0, 0, 0));
	ck_assert_killed(child, SIGKILL);
	ck_assert_int_eq(semctl(id, 1, GETVAL), 7);
	ck_assert_ok(semctl(id, 0, IPC_RMID));
}

TEST(messages_are_chosen_by_type)
{
	int id = ck_assert_ok(msgget(IPC_PRIVATE, 0600));
	struct note note = { 0 };

	ck_assert_errno(msgsnd(id, &note, 1, 0), EINVAL);
	send_note(id, 3, "three");
	send_note(id, 2, "two");
	send_note(id, 1, "one");
	send_note(id, 5, "five");
	ck_assert_str_eq(next_note(id, -4, 0), "one");
	ck_assert_str_eq(next_note(id, 3, MSG_EXCEPT), "two");
	ck_assert_str_eq(next_note(id, 5, 0), "five");
	ck_assert_errno(msgrcv(id, &note, 9, -2, IPC_NOWAIT), ENOMSG);
	ck_assert_errno(msgrcv(id, &note, 2, 0, 0), E2BIG);
	ck_assert_int_eq(msgrcv(id, &note, 2, 0, MSG_NOERROR), 2);
	ck_assert_str_eq(note.text, "th");
	ck_assert_int_eq(note.type, 3);
	ck_assert_ok(msgctl(id, IPC_RMID, NULL));
}

TEST(full_message_queue_makes_senders_wait)
{
	int id = ck_assert_ok(msgget(IPC_PRIVATE, 0600));
	struct note note = { .type = 1 };
	struct msqid_ds status;

	ck_assert_ok(msgctl(id, IPC_STAT, &status));
	status.msg_qbytes = 4;
	ck_assert_ok(msgctl(id, IPC_SET, &status));
	send_note(id, 1, "full");
	ck_assert_errno(msgsnd(id, &note, 1, IPC_NOWAIT), EAGAIN);

	pid_t sender = in_child(send_note(id, 1, "next"));

	wait_until(is_asleep(sender));
	ck_assert_str_eq(next_note(id, 0, 0), "full");
	ck_assert_exits(sender, 0);
	ck_assert_ok(msgctl(id, IPC_STAT, &status));
	ck_assert(status.msg_qnum == 1 && status.msg_lspid == sender);
	keep_interrupting();
	ck_assert_errno(msgrcv(id, &note, 9, 2, 0), EINTR);
	ck_assert_ok(msgctl(id, IPC_RMID, NULL));
}
