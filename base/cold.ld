/* base/cold.ld - sets apart the code that a static C library brings along and a box never runs.
 * Linux maps a file 64 KiB at a time, so code that is spread among the rest would be mapped with
 * it at every start. A name that matches nothing, or a function that does run, costs only that. */
SECTIONS
{
	.text.cold : {
		/* dlopen, unwinding and name lookups */
		*libc.a:dl-cache.o(.text*)
		*libc.a:dl-close.o(.text*)
		*libc.a:dl-deps.o(.text*)
		*libc.a:dl-open.o(.text*)
		*libc.a:dl-pr*.o(.text*)
		*libc.a:dl-trampoline.o(.text*)
		*libc.a:dl-version.o(.text*)
		*libc.a:res*.o(.text*)
		*libc.a:if*.o(.text*)
		*libgcc_eh.a:unwind-dw2.o(.text*)

		/* Other locales than C, wide characters and floating point */
		*libc.a:gconv*.o(.text*)
		*libc.a:findlocale.o(.text*)
		*libc.a:setlocale.o(.text*)
		*libc.a:load*.o(.text*)
		*libc.a:plural*.o(.text*)
		*libc.a:w*ops.o(.text*)
		*libc.a:vfwprintf*.o(.text*)
		*libc.a:printf_fp*.o(.text*)
		*libc.a:strtod*.o(.text*)

		/* String functions for processors without AVX2, or with transactional memory */
		*libc.a:strca*-sse*.o(.text*)
		*libc.a:strn*-sse*.o(.text*)
		*libc.a:*-ssse3.o(.text*)
		*libc.a:*-rtm.o(.text*)
	}
}
INSERT AFTER .fini;
