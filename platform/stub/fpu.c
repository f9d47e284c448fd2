/* platform/stub/fpu.c - the floating-point part of a guest's signal frames, in Linux's layout. */
#include "platform/stub/stub.h"

/* Bits of XCR0. Protection keys and AMX are left out: a guest cannot turn either on. */
#define FEATURES_LEGACY 0x3
#define FEATURES_AVX512 0xe0
#define FEATURES_KEPT	0x800ff

/* Where the features' areas end at most. Asking CPUID would cost a trap in a virtual machine. */
#define AREA_BYTES_SMALL  1088
#define AREA_BYTES_AVX512 2688

#define DESCRIPTION_OFFSET 464
#define HEADER_END	   576
#define MAGIC_AHEAD	   0x46505853U
#define MAGIC_BEHIND	   0x46505845U

/* struct _fpx_sw_bytes and the XSAVE header after it. */
struct description {
	uint32_t magic, frame_bytes;
	uint64_t features;
	uint32_t area_bytes, padding[7];
	uint64_t header[8];
};

_Static_assert(DESCRIPTION_OFFSET + sizeof(struct description) == HEADER_END, "Linux's layout");

static const struct {
	uint32_t x87[6], mxcsr;
	uint8_t rest[HEADER_END - 28];
} __attribute__((aligned(64))) initial_state = { .mxcsr = 0x1f80 };

uint64_t fpu_features;
static struct description description;

void fpu_init(void)
{
	uint32_t low, high;

	__asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	fpu_features = low & FEATURES_KEPT;
	description.magic = MAGIC_AHEAD;
	description.features = fpu_features;
	description.area_bytes = low & FEATURES_AVX512 ? AREA_BYTES_AVX512 : AREA_BYTES_SMALL;
	description.frame_bytes = description.area_bytes + sizeof(uint32_t);
	facts.fpu_frame_size = description.frame_bytes;
}

void fpu_reset(void)
{
	guarded_xrstor(&initial_state, fpu_features);
}

long fpu_save(void *area)
{
	const uint32_t magic = MAGIC_BEHIND;
	char *bytes = area;
	long error = guarded_copy(bytes + DESCRIPTION_OFFSET, &description, sizeof(description));

	error = error ?: guarded_copy(bytes + description.area_bytes, &magic, sizeof(magic));
	error = error ?: guarded_xsave(area, fpu_features);
	/* A handler may edit the legacy registers without looking at the header. */
	if (!error) {
		*(uint64_t *)(bytes + offsetof(struct description, header) + DESCRIPTION_OFFSET) |=
			FEATURES_LEGACY;
		fpu_reset();
	}
	return error;
}

long fpu_load(const void *area)
{
	uint32_t magic;
	long error = guarded_copy(&magic, (const char *)area + DESCRIPTION_OFFSET, sizeof(magic));

	if (error)
		return error;
	if (magic == MAGIC_AHEAD)
		return guarded_xrstor(area, fpu_features);
	fpu_reset();
	return guarded_fxrstor(area);
}
