/* platform/rewrite/format.h - rewritten text: what the rewriter writes, and what the sentry and
 * the stub read. Freestanding.
 *
 * A cache entry is one file: a header page, the cells, then a copy of the pages of the program's
 * executable segment with its call sites patched. The cells are mapped right below the
 * program's lowest page; where that is taken, the original text is used instead.
 *
 * A patched site jumps to its cell, which tells the stub where the `syscall` ended and enters it:
 *
 *   mov $nr, %eax  ->  jmp cell		cell:	lea after_syscall(%rip), %rcx
 *   syscall            syscall				mov $nr, %eax
 *							jmp *%gs:LANE_ENTRY_OFFSET
 *
 *   syscall        ->  jmp .+3			cell:	lea after_syscall(%rip), %rcx
 *   cmp $imm32, %rax   hlt				mov $imm32, %r11
 *                      jmp cell			jmp *%gs:LANE_ENTRY_CMP_OFFSET
 *
 * The stub returns to the original addresses, and in the second shape does the `cmp` itself.
 * Every original instruction boundary still works as a branch target: the first shape's `syscall`
 * traps as ever, and the stub takes a fault on the `hlt` for the `cmp`. A thread interrupted in a
 * cell is rewound to the site, which is safe since a cell only sets what the call overwrites. */
#pragma once

#include <stdint.h>

#define LANE_ENTRY_OFFSET     0
#define LANE_ENTRY_CMP_OFFSET 8

#define LANE_CELL_MAGIC 0x6c6c65635f747275ULL

struct lane_cell {
	uint8_t lea_opcode[3]; /* 48 8d 0d */
	int32_t lea_displacement;
	/* b8 imm32, or 49 c7 c3 imm32; then 65 ff 24 25 disp32; then int3 to the end */
	uint8_t rest[17];
	uint64_t magic;
} __attribute__((packed, aligned(32)));

#define LANE_FILE_MAGIC	  0x656e616c5f747275ULL
#define LANE_FILE_VERSION 1

/* Sizes and offsets are whole pages. An entry whose `cells_size` is 0 says that there is nothing
 * to gain, and ends after this header. */
struct lane_header {
	uint64_t magic;
	uint32_t version;
	uint32_t site_count;
	uint64_t cells_size;
	uint64_t text_offset; /* of the executable segment, in the original file */
	uint64_t text_size;
	uint64_t cells_below_text; /* from the first cell to the text, in memory */
};

/* An entry's name, from the original's device, inode, size and ctime (seconds, nanoseconds). */
#define LANE_NAME_FORMAT "v1-%lx-%lx-%lx-%lx.%lx"
