/* sentry/proc/cpuinfo.c - /proc/cpuinfo, from the CPUID instruction that a guest could run too.
 * Every processor is shown as a core of its own in one package. */
#include <cpuid.h>

#include "sentry/machine.h"
#include "sentry/proc/files.h"

enum { EAX, EBX, ECX, EDX };

#define LEAF_EXTENDED 0x80000000U
#define OSXSAVE_BIT   (1U << 27)
/* The parts of XCR0 that the host's kernel must have switched on. */
#define STATE_AVX    0x06U
#define STATE_AVX512 0xe6U

/* The names of one register's bits from bit 0 up, between commas. */
static const struct flag_word {
	unsigned leaf, reg, needed_state;
	const char *names;
} flag_words[] = {
	{ 1, EDX, 0,
	  "fpu,vme,de,pse,tsc,msr,pae,mce,cx8,apic,,sep,mtrr,pge,mca,cmov,pat,pse36,,clflush,,,,"
	  "mmx,fxsr,sse,sse2,,ht" },
	{ LEAF_EXTENDED + 1, EDX, 0,
	  ",,,,,,,,,,,syscall,,,,,,,,,nx,,mmxext,,,,pdpe1gb,rdtscp,,lm" },
	{ 1, ECX, 0,
	  "pni,pclmulqdq,,,,,,,,ssse3,,,,cx16,,,,,,sse4_1,sse4_2,,movbe,popcnt,,aes,xsave,,,,"
	  "rdrand,hypervisor" },
	{ 1, ECX, STATE_AVX, ",,,,,,,,,,,,fma,,,,,,,,,,,,,,,,avx,f16c" },
	{ LEAF_EXTENDED + 1, ECX, 0, "lahf_lm,,,,,abm,sse4a,,3dnowprefetch" },
	{ 7, EBX, 0,
	  "fsgsbase,,,bmi1,,,,,bmi2,erms,,,,,,,,,rdseed,adx,,,,clflushopt,clwb,,,,,sha_ni" },
	{ 7, EBX, STATE_AVX, ",,,,,avx2" },
	{ 7, EBX, STATE_AVX512,
	  ",,,,,,,,,,,,,,,,avx512f,avx512dq,,,,avx512ifma,,,,,,,avx512cd,,avx512bw,avx512vl" },
	{ 7, ECX, 0, ",,,,,,,,gfni,,,,,,,,,,,,,,rdpid" },
	{ 7, ECX, STATE_AVX, ",,,,,,,,,vaes,vpclmulqdq" },
	{ 7, ECX, STATE_AVX512,
	  ",avx512vbmi,,,,,avx512_vbmi2,,,,,avx512_vnni,avx512_bitalg,,avx512_vpopcntdq" },
	{ 7, EDX, 0, ",,,,fsrm" },
};

/* 0 for a leaf that the processor lacks. */
static unsigned cpuid(unsigned leaf, unsigned reg)
{
	unsigned regs[4] = { 0 };

	__get_cpuid_count(leaf, 0, &regs[EAX], &regs[EBX], &regs[ECX], &regs[EDX]);
	return regs[reg];
}

static unsigned enabled_state(void)
{
	unsigned state = 0;

	if (cpuid(1, ECX) & OSXSAVE_BIT)
		__asm__ volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
	return state;
}

static void add_flags(struct text *out)
{
	unsigned state = enabled_state();

	for (size_t i = 0; i < ARRAY_SIZE(flag_words); i++) {
		const struct flag_word *word = &flag_words[i];
		unsigned bits = word->needed_state & ~state ? 0 : cpuid(word->leaf, word->reg);

		for (const char *name = word->names; *name; bits >>= 1) {
			int length = strcspn(name, ",");

			if (length && (bits & 1))
				text_printf(out, " %.*s", length, name);
			name += length + (name[length] == ',');
		}
	}
}

static void add_model(struct text *out)
{
	const unsigned vendor[4] = { cpuid(0, EBX), cpuid(0, EDX), cpuid(0, ECX) };
	const unsigned signature = cpuid(1, EAX);
	unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf, brand[13] = { 0 };

	if (family == 0xf)
		family += signature >> 20 & 0xff;
	if (family >= 6)
		model += signature >> 12 & 0xf0;
	for (unsigned i = 0; i < 12; i++)
		brand[i] = cpuid(LEAF_EXTENDED + 2 + i / 4, i % 4);

	const char *name = (char *)brand + strspn((char *)brand, " ");
	int length = strlen(name);

	while (length && name[length - 1] == ' ')
		length--;
	text_printf(out, "vendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n", (const char *)vendor,
		    family, model);
	text_printf(out, "model name\t: %.*s\nstepping\t: %u\n", length, name, signature & 0xf);
	/* The base frequency, where the processor tells it. */
	text_printf(out, "cpu MHz\t\t: %u.000\n", cpuid(0x16, EAX) & 0xffff);
	text_printf(out, "cache size\t: %u KB\n", cpuid(LEAF_EXTENDED + 6, ECX) >> 16);
}

static void add_features(struct text *out)
{
	const unsigned line = (cpuid(1, EBX) >> 8 & 0xff) * 8,
		       widths = cpuid(LEAF_EXTENDED + 8, EAX);

	text_printf(out, "fpu\t\t: yes\nfpu_exception\t: yes\ncpuid level\t: %u\n", cpuid(0, EAX));
	text_add_string(out, "wp\t\t: yes\nflags\t\t:");
	add_flags(out);
	text_printf(out, "\nclflush size\t: %u\ncache_alignment\t: %u\n", line, line);
	text_printf(out, "address sizes\t: %u bits physical, %u bits virtual\n", widths & 0xff,
		    widths >> 8 & 0xff);
}

int proc_show_cpuinfo(struct task *t, const struct subject *subject, struct text *out)
{
	/* Made once: in a virtual machine every CPUID traps. */
	static struct text model, features;
	const cpu_set_t online = machine_online_cpus();
	const int count = CPU_COUNT(&online);

	if (!model.length) {
		add_model(&model);
		add_features(&features);
	}
	for (int cpu = 0; cpu < machine_cpu_count(); cpu++) {
		if (!CPU_ISSET(cpu, &online))
			continue;
		text_printf(out, "processor\t: %d\n%s", cpu, model.bytes);
		text_printf(out, "physical id\t: 0\nsiblings\t: %d\ncore id\t\t: %d\n", count, cpu);
		text_printf(out, "cpu cores\t: %d\n%s\n", count, features.bytes);
	}
	return 0;
}
