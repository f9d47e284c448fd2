/* platform/stub/layout.h - the stub's place in every guest, for C and assembly alike.
 *
 *   STUB_START   thread areas, the first one highest; each a stack below a struct thread
 *   STUB_IMAGE   code and data
 *   STUB_SLOTS   slots, shared with the sentry
 *   STUB_END
 *
 * The range is one that ASan, MSan and TSan all leave to programs, below where Linux puts
 * position-independent ones. Low numbers lie close to the image, so that they share page tables. */
#pragma once

#define SLOT_COUNT   16384
#define SLOT_BYTES   0x20000
#define THREAD_BYTES 0x8000

#define STUB_IMAGE 0x550060100000
#define STUB_SLOTS (STUB_IMAGE + 0x20000)
#define STUB_START (STUB_IMAGE - 1L * SLOT_COUNT * THREAD_BYTES)
#define STUB_END   (STUB_SLOTS + 1L * SLOT_COUNT * SLOT_BYTES)

/* `syscall; ud2`, which counts as guest code. A traced thread is sent here to make one call and no
 * more, whether that is the host's or the sentry's. */
#define STUB_LONE_SYSCALL STUB_IMAGE

/* The stub marks the calls that it makes on the host, where a guest's own must trap: with this in
 * the sixth argument, or for mmap with its upper half above the descriptor. The mark guards
 * nothing. A guest may copy it, and gets no more than the stub may ask. */
#define STUB_MARK 0x7475727265742121

/* Offsets for entry.S: in struct thread, which %gs points at, and in struct slot. */
#define THREAD_SELF	 16
#define THREAD_SLOT	 24
#define THREAD_REGS	 32
#define THREAD_OPERAND	 176
#define THREAD_AFTER_CMP 184
#define SLOT_INTERRUPT	 132
