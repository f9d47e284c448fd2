/* syscalls/sysv_ipc.c - System V shared memory, semaphores and message queues. */
#include "sentry/ipc/ipc.h"
#include "syscalls/syscalls.h"

long sys_shmget(struct task *t, const struct syscall_args *args)
{
	return shm_get(t, arg_int(args, 0), arg_size(args, 1), arg_int(args, 2));
}

long sys_shmat(struct task *t, const struct syscall_args *args)
{
	return shm_attach(t, arg_int(args, 0), args->raw[1], arg_int(args, 2));
}

long sys_shmdt(struct task *t, const struct syscall_args *args)
{
	return shm_detach(t, args->raw[0]);
}

long sys_shmctl(struct task *t, const struct syscall_args *args)
{
	return shm_control(t, arg_int(args, 0), arg_int(args, 1), arg_addr(args, 2));
}

long sys_semget(struct task *t, const struct syscall_args *args)
{
	return sem_get(t, arg_int(args, 0), arg_int(args, 1), arg_int(args, 2));
}

long sys_semop(struct task *t, const struct syscall_args *args)
{
	return sem_operate(t, arg_int(args, 0), arg_addr(args, 1), arg_uint(args, 2),
			   guest_addr_of(0));
}

long sys_semtimedop(struct task *t, const struct syscall_args *args)
{
	return sem_operate(t, arg_int(args, 0), arg_addr(args, 1), arg_uint(args, 2),
			   arg_addr(args, 3));
}

long sys_semctl(struct task *t, const struct syscall_args *args)
{
	return sem_control(t, arg_int(args, 0), arg_int(args, 1), arg_int(args, 2), args->raw[3]);
}

long sys_msgget(struct task *t, const struct syscall_args *args)
{
	return msg_get(t, arg_int(args, 0), arg_int(args, 1));
}

long sys_msgsnd(struct task *t, const struct syscall_args *args)
{
	return msg_send(t, arg_int(args, 0), arg_addr(args, 1), arg_size(args, 2),
			arg_int(args, 3));
}

long sys_msgrcv(struct task *t, const struct syscall_args *args)
{
	return msg_receive(t, arg_int(args, 0), arg_addr(args, 1), arg_size(args, 2),
			   arg_long(args, 3), arg_int(args, 4));
}

long sys_msgctl(struct task *t, const struct syscall_args *args)
{
	return msg_control(t, arg_int(args, 0), arg_int(args, 1), arg_addr(args, 2));
}
