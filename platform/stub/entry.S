/* platform/stub/entry.S - the ways into and out of the stub, and its accesses that may fault. */
#include <asm/errno.h>
#include <asm/unistd.h>

#include "platform/stub/layout.h"

#define REG(index) %gs:(THREAD_REGS + 8 * (index))
#define RAX REG(13)
#define RCX REG(14)
#define RSP REG(15)
#define RIP REG(16)
#define RFLAGS REG(17)
#define TRAP_FLAG 0x100

.macro function name
	.globl \name
	.hidden \name
\name:
.endm

/* Applies `operation` to the registers ahead of %rax in struct guest_regs. */
.macro each_register operation
	.set index, 0
	.irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx
	\operation \name
	.set index, index + 1
	.endr
.endm

.macro save name
	mov %\name, REG(index)
.endm

.macro load name
	mov REG(index), %\name
.endm

/* From a cell: %rcx is the address after the site's `syscall`. The guest's stack is not touched. */
.macro enter_from_lane handler
	mov %rsp, RSP
	mov %gs:THREAD_SELF, %rsp
	pushfq
	popq RFLAGS
	each_register save
	mov %rax, RAX
	mov %rcx, RCX
	mov %rcx, RIP
	cld
	call \handler
.endm

	.text

function _start
	mov %rsp, %rdi
	call stub_main

function lane_entry_cmp
	enter_from_lane on_lane_call_cmp
	jmp resume_guest

function lane_entry
	enter_from_lane on_lane_call

/* A kick between here and resume_end starts this over, so none is missed after the test. */
function resume_guest
function resume_start
	mov %gs:THREAD_SELF, %rsp
	cld
	mov %gs:THREAD_SLOT, %rax
	cmpl $0, SLOT_INTERRUPT(%rax)
	jne 2f
	each_register load
	mov RAX, %rax
	mov RCX, %rcx
	testl $TRAP_FLAG, RFLAGS
	jnz 1f
	pushq RFLAGS
	popfq
	mov RSP, %rsp
	jmp *RIP
1:	/* Only iret sets the trap flag without a trap in the stub. */
	pushq $0x2b
	pushq RSP
	pushq RFLAGS
	pushq $0x33
	pushq RIP
	iretq
function resume_end
2:	call on_interrupt
	jmp resume_guest

function signal_return
	movabs $STUB_MARK, %r9
	mov $__NR_rt_sigreturn, %eax
	syscall

/* A kick anywhere up to the system call, or in it, goes back to the test. */
function futex_sleep
	mov %ecx, %r9d
	xor %r10d, %r10d
	.globl sleep_start, sleep_end
sleep_start:
	mov %gs:THREAD_SLOT, %rax
	cmpl $0, SLOT_INTERRUPT(%rax)
	mov $-EINTR, %rax
	jne sleep_end
	mov $__NR_futex, %eax
	syscall
sleep_end:
	ret

function clone_thread
	mov %rcx, %r10
	movabs $STUB_MARK, %r9
	mov $__NR_clone, %eax
	syscall
	xor %r9d, %r9d
	test %rax, %rax
	jz 1f
	ret
1:	mov %r10, %rdi
	mov %r8, %rsi
	call thread_main

function enter_thread
	mov %rdi, %rsp
	mov %rsi, %rdi
	mov %rdx, %rsi
	call thread_main

/* None of these moves the stack pointer: a fault in one goes on at guarded_fault. */
function guarded_start

function guarded_copy
	mov %rdx, %rcx
	rep movsb
	xor %eax, %eax
	ret

function guarded_copy_string
	xor %eax, %eax
1:	movzbl (%rsi, %rax), %ecx
	mov %cl, (%rdi, %rax)
	inc %rax
	cmp %rdx, %rax
	jae 2f
	test %ecx, %ecx
	jnz 1b
2:	ret

function guarded_zero
	mov %rsi, %rcx
	xor %eax, %eax
	rep stosb
	ret

function guarded_touch
	lock orb $0, (%rdi)
	xor %eax, %eax
	ret

function guarded_swap
	mov %esi, %eax
	lock cmpxchg %edx, (%rdi)
	ret

function guarded_xsave
	mov %esi, %eax
	xor %edx, %edx
	xsave64 (%rdi)
	xor %eax, %eax
	ret

function guarded_xrstor
	mov %esi, %eax
	xor %edx, %edx
	xrstor64 (%rdi)
	xor %eax, %eax
	ret

function guarded_fxrstor
	fxrstor64 (%rdi)
	xor %eax, %eax
	ret

function guarded_end

function guarded_fault
	mov $-EFAULT, %rax
	ret

/* The compiler calls this for large copies. */
function memcpy
	mov %rdi, %rax
	mov %rdx, %rcx
	rep movsb
	ret

/* Counts as guest code: a patched `syscall; cmp`, for a call that the host may run. */
	.section .guest_text, "ax"
function bare_syscall
	syscall
function bare_compare
	cmp %gs:THREAD_OPERAND, %rax
function bare_return
	jmp *%gs:THREAD_AFTER_CMP

	.section .lone_syscall, "ax"
function lone_syscall
	syscall
	ud2

	.section .note.GNU-stack, "", @progbits
