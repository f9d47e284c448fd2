/* platform/stub/stub.ld - links the stub at STUB_IMAGE; start.c checks that the two agree. */
ENTRY(_start)

PHDRS {
	code PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
	stack PT_GNU_STACK FLAGS(6);
}

SECTIONS {
	. = 0x550060100000;
	.text : {
		*(.lone_syscall)
		. = ALIGN(64);
		stub_code_start = .;
		*(.text .text.*)
		stub_code_end = .;
		*(.guest_text)
		*(.rodata .rodata.* .data.rel.ro .data.rel.ro.*)
	} :code
	. = ALIGN(4096);
	.data : { *(.data .data.* .bss .bss.*) } :data
	ASSERT(. <= lone_syscall + 0x20000, "the stub overlaps its slots")
	/DISCARD/ : { *(.eh_frame .note.*) }
}
