/* The rewriter, on code assembled here and wrapped in a small ELF file, and on the host's libc. */
#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "platform/rewrite/entry.h"
#include "platform/rewrite/folder.h"
#include "platform/rewrite/sites.h"
#include "tests/harness/test.h"

#define TEXT_AT PAGE_BYTES

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[4];
	Elf64_Shdr sections[2];
	Elf64_Sym function;
	Elf64_Dyn tags[2];
	uint8_t text[PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
};

/* A library whose one function is `code`. */
static struct image *image_new(const uint8_t *code, size_t size)
{
	static struct image image;

	image = (struct image){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB },
			    .e_type = ET_DYN,
			    .e_machine = EM_X86_64,
			    .e_phoff = offsetof(struct image, segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 4,
			    .e_shoff = offsetof(struct image, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 2 },
		.segments = { { PT_LOAD, PF_R, 0, 0, 0, PAGE_BYTES, PAGE_BYTES, 0 },
			      { PT_LOAD, PF_R | PF_X, TEXT_AT, TEXT_AT, 0, size, size, 0 },
			      { .p_type = PT_DYNAMIC,
				.p_offset = offsetof(struct image, tags),
				.p_filesz = sizeof(image.tags) } },
		.sections = { { .sh_type = SHT_PROGBITS,
				.sh_flags = SHF_EXECINSTR,
				.sh_addr = TEXT_AT,
				.sh_size = size },
			      { .sh_type = SHT_SYMTAB,
				.sh_size = sizeof(Elf64_Sym),
				.sh_offset = offsetof(struct image, function) } },
		.function = { .st_info = STT_FUNC,
			      .st_shndx = 1,
			      .st_value = TEXT_AT,
			      .st_size = size },
	};
	memcpy(image.text, code, size);
	return &image;
}

#define IMAGE(assembly)                                                            \
	({                                                                         \
		const uint8_t *code, *code_end;                                    \
		__asm__(".pushsection .rodata\n 8:" assembly "\n 9: .popsection\n" \
			"lea 8b(%%rip), %0; lea 9b(%%rip), %1"                     \
			: "=r"(code), "=r"(code_end));                             \
		image_new(code, code_end - code);                                  \
	})

#define GETPID "mov $39, %%eax; syscall;"
#define CHECK  "cmp $-4096, %%rax;"

static unsigned site_count(const struct image *image)
{
	scoped_free struct lane_header *entry = lane_entry_build(image, sizeof(*image));

	ck_assert_uint_eq(entry->magic, LANE_FILE_MAGIC);
	ck_assert_int_eq(!entry->site_count, lane_entry_size(entry) == PAGE_BYTES);
	return entry->site_count;
}

#define ck_assert_sites(count, assembly) ck_assert_uint_eq(site_count(IMAGE(assembly)), count)

TEST(both_shapes_are_found)
{
	ck_assert_sites(1, GETPID "ret");
	ck_assert_sites(1, GETPID CHECK "ret");
	ck_assert_sites(1, "xor %%eax, %%eax; syscall;" CHECK "ret");
	ck_assert_sites(1, "mov $1, %%eax; mov %%rbx, %%rdi; syscall;" CHECK "ret");
	ck_assert_sites(1, "mov $1, %%r8d; 1: mov %%r8d, %%eax; syscall;" CHECK "ja 1b; ret");
	ck_assert_sites(2, "jz 1f;" GETPID "ret; 1:" GETPID "ret");
	ck_assert_sites(1, "jz 1f; lock; 1: incl (%%rdi);" GETPID "ret");
}

TEST(host_run_calls_are_left)
{
	ck_assert_sites(0, "mov $202, %%eax; syscall;" CHECK "ret");
	ck_assert_sites(0, "mov $9, %%r8d; mov %%r8d, %%eax; syscall;" CHECK "ret");
	ck_assert_sites(0, "mov $15, %%eax; syscall");
}

TEST(an_unknown_number_needs_the_second_shape)
{
	ck_assert_sites(1, "mov %%rdi, %%rax; syscall;" CHECK "ret");
	ck_assert_sites(1, "xor %%eax, %%eax; call *%%rbx; syscall;" CHECK "ret");
	ck_assert_sites(1, "xor %%eax, %%eax; mov $202, %%al; syscall;" CHECK "ret");
	ck_assert_sites(0, "mov %%rdi, %%rax; syscall; ret");
	ck_assert_sites(0, "xor %%eax, %%eax; syscall; ret");
}

TEST(bytes_that_only_look_like_a_site_are_left)
{
	ck_assert_sites(0, "movabs $0x90050f00000027b8, %%rbx; ret");
	ck_assert_sites(0, "mov $39, %%r8d; syscall; ret");
	ck_assert_sites(0, "mov $39, %%eax; mov $1, %%r8d; syscall; ret");
	ck_assert_sites(0, "ret;" GETPID "ret");
	ck_assert_sites(0, "lea 1f(%%rip), %%rdi; call *%%rbx; 1:" GETPID "ret");
	ck_assert_sites(1, "jmp 1f; .byte 0xff, 0xff;" GETPID "1:" GETPID "ret");
}

TEST(doubtful_flow_is_left)
{
	ck_assert_sites(0, "jz 1f + 1; 1:" GETPID "ret");
	ck_assert_sites(0, GETPID ".byte 0xff, 0xff");
	ck_assert_sites(0, "xor %%eax, %%eax; jz 1f; syscall; 1:" CHECK "ret");
}

TEST(a_file_without_symbols_needs_a_clean_sweep)
{
	struct image *image = IMAGE("call 1f; ret; int3; 1:" GETPID "ret; int3;" GETPID "ret");

	image->header.e_shnum = 1;
	ck_assert_uint_eq(site_count(image), 1);
	image->text[6] = 0x06; /* invalid, in place of the first int3 */
	ck_assert_uint_eq(site_count(image), 0);
}

static struct image *plain_image(void)
{
	return IMAGE(GETPID "xor %%eax, %%eax; syscall;" CHECK "ret");
}

#define ck_assert_refused(field, value)                  \
	do {                                             \
		struct image *image = plain_image();     \
		ck_assert_uint_eq(site_count(image), 2); \
		image->field = value;                    \
		ck_assert_uint_eq(site_count(image), 0); \
	} while (0)

TEST(unsuitable_and_malformed_files_get_an_empty_entry)
{
	ck_assert_refused(tags[0].d_tag, DT_TEXTREL);
	ck_assert_refused(tags[0], ((Elf64_Dyn){ DT_FLAGS, { DF_TEXTREL } }));
	ck_assert_refused(segments[0].p_flags, PF_R | PF_X);
	ck_assert_refused(segments[1].p_flags, PF_R | PF_W | PF_X);
	ck_assert_refused(segments[1].p_offset, TEXT_AT + 1);
	ck_assert_refused(segments[1].p_offset, -PAGE_BYTES);
	ck_assert_refused(segments[1].p_vaddr, -PAGE_BYTES);
	ck_assert_refused(segments[1].p_filesz, -1);
	ck_assert_refused(segments[2].p_offset, -1);
	ck_assert_refused(header.e_type, ET_EXEC); /* no room for the cells below address 0 */
	ck_assert_refused(header.e_machine, EM_386);
	ck_assert_refused(header.e_phoff, -8);
	ck_assert_refused(header.e_shoff, -8);
	ck_assert_refused(header.e_ident[0], '#');
}

/* Stands in for the stub: the first entry adds 1000 to the number, the second gives the operand. */
__asm__(".pushsection .text\n"
	"fake_entry: add $1000, %rax; jmp *%rcx\n"
	"fake_cmp_entry: mov %r11, %rax; add $6, %rcx; jmp *%rcx\n"
	".popsection");
extern const char fake_entry[], fake_cmp_entry[];

static long run_patched(const struct image *image)
{
	static const void *const entries[] = { [LANE_ENTRY_OFFSET / 8] = fake_entry,
					       [LANE_ENTRY_CMP_OFFSET / 8] = fake_cmp_entry };
	scoped_free struct lane_header *entry = lane_entry_build(image, sizeof(*image));
	const char *cells = (char *)entry + PAGE_BYTES;
	size_t size = entry->cells_below_text + entry->text_size;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_uint_eq(entry->cells_below_text, entry->cells_size + TEXT_AT);
	ck_assert_uint_eq(entry->text_offset, TEXT_AT);
	memcpy(memory, cells, entry->cells_size);
	memcpy(memory + entry->cells_below_text, cells + entry->cells_size, entry->text_size);
	ck_assert_uint_eq(((struct lane_cell *)memory)->magic, LANE_CELL_MAGIC);
	ck_assert_ok(mprotect(memory, size, PROT_READ | PROT_EXEC));
	ck_assert_ok(syscall(SYS_arch_prctl, ARCH_SET_GS, entries));
	return ((long (*)(void))(memory + entry->cells_below_text))();
}

TEST(patched_code_enters_the_stub_and_comes_back)
{
	ck_assert_int_eq(run_patched(IMAGE(GETPID "inc %%rax; ret")), 1040);
	ck_assert_int_eq(run_patched(IMAGE("mov $39, %%eax; nop; syscall;" CHECK "inc %%rax; ret")),
			 -4095);
}

/* The entry may differ from the file only in whole patches, each over its original shape. */
static void check_patches(const uint8_t *file, size_t size, const struct lane_header *entry)
{
	const uint8_t *text = (const uint8_t *)entry + PAGE_BYTES + entry->cells_size;
	const uint8_t *original = file + entry->text_offset;
	size_t end = min(entry->text_size, size - entry->text_offset), patches = 0;

	for (size_t i = 0; i < end; i++) {
		if (text[i] == original[i])
			continue;
		if (text[i] == 0xe9) {
			ck_assert(original[i] == 0xb8 &&
				  !memcmp(text + i + MOV_BYTES, "\x0f\x05", 2));
			i += MOV_BYTES - 1;
		} else {
			ck_assert_mem_eq(original + i, "\x0f\x05\x48\x3d", 4);
			ck_assert_mem_eq(text + i, "\xeb\x01\xf4\xe9", 4);
			i += SYSCALL_BYTES + CMP_BYTES - 1;
		}
		patches++;
	}
	ck_assert_uint_eq(patches, entry->site_count);
}

static Dl_info libc_symbol(const char *name)
{
	Dl_info info;

	ck_assert(dladdr(dlsym(dlopen("libc.so.6", RTLD_NOW), name), &info));
	return info;
}

static int open_libc(void)
{
	return ck_assert_ok(open(libc_symbol("getppid").dli_fname, O_RDONLY));
}

static bool function_patched(const struct lane_header *entry, const char *name, size_t length)
{
	Dl_info symbol = libc_symbol(name);
	size_t address = (char *)symbol.dli_saddr - (char *)symbol.dli_fbase;

	return memcmp((const char *)entry + PAGE_BYTES + 2 * entry->cells_size + address -
			      entry->cells_below_text,
		      symbol.dli_saddr, length);
}

TEST(the_hosts_libc_is_patched_at_its_sites_alone)
{
	size_t size;
	const char *file = test_read_fd(open_libc(), &size);
	scoped_free struct lane_header *entry = lane_entry_build(file, size);

	ck_assert_uint_gt(entry->site_count, 250);
	check_patches((const uint8_t *)file, size, entry);
	ck_assert(function_patched(entry, "getppid", 12));
	ck_assert(function_patched(entry, "pipe2", 12));
	ck_assert(!function_patched(entry, "munmap", 16));
	ck_assert(function_patched(entry, "syscall", 40));
}

TEST(mutated_files_give_sound_entries)
{
	unsigned seed = 1, patched = 0;

	for (int round = 0; round < 5000; round++) {
		struct image *image = plain_image();
		size_t size = round % 8 ? sizeof(*image) : rand_r(&seed) % sizeof(*image);

		image->segments[3] = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME, .p_vaddr = 2048 };
		memcpy((char *)image + 2048, "\x01\x1b\x03\x3b\0\0\0\0\xff\xff\xff\xff", 12);
		for (int i = rand_r(&seed) % 4; i >= 0; i--)
			((uint8_t *)image)[rand_r(&seed) % offsetof(struct image, tags[2])] =
				rand_r(&seed) % 2 ? 0xff : rand_r(&seed);
		image->text[rand_r(&seed) % 32] = rand_r(&seed);

		scoped_free uint8_t *file = alloc_copy(image, size);
		scoped_free struct lane_header *entry = lane_entry_build(file, size);

		check_patches(file, size, entry);
		patched += entry->site_count > 0;
	}
	ck_assert_uint_gt(patched, 1000);
}

static size_t count_names(const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

TEST(the_jailed_parser_writes_an_entry_once_and_again_if_it_is_damaged)
{
	int fd = open_libc();
	struct stat status;
	size_t size;

	ck_assert_ok(fstat(fd, &status));

	const char *name =
		test_format(LANE_NAME_FORMAT, status.st_dev, status.st_ino, status.st_size,
			    status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	scoped_free struct lane_header *entry =
		lane_entry_build(test_read_fd(fd, NULL), status.st_size);

	ck_assert(lane_folder_add(fd));
	ck_assert(!lane_folder_add(fd));
	ck_assert_ok(truncate(name, 2 * PAGE_BYTES));
	ck_assert(lane_folder_add(fd));

	const char *stored = test_read_fd(open(name, O_RDONLY), &size);

	ck_assert_uint_eq(size, lane_entry_size(entry));
	ck_assert(!memcmp(stored, entry, size));
	ck_assert_uint_eq(count_names(".draft*"), 0);
}

TEST(fresh_files_other_kinds_and_a_vanished_folder_give_no_entry)
{
	int ends[2];

	test_write_bytes("fresh", plain_image(), sizeof(struct image));
	ck_assert(!lane_folder_add(open("fresh", O_RDONLY)));
	ck_assert_ok(pipe(ends));
	ck_assert(!lane_folder_add(ends[0]));
	ck_assert_uint_eq(count_names("v*"), 0);

	ck_assert_ok(mkdir("gone", 0700) || chdir("gone") || rmdir("../gone") ? -1 : 0);
	ck_assert(!lane_folder_add(open_libc()));
	lane_folder_trim(0, 0);
}

TEST(trimming_drops_the_oldest_entries_and_nothing_else)
{
	for (int age = 0; age < 4; age++) {
		const struct timespec times[2] = { { 100 - age, 0 }, { 1, 0 } };
		const char *name = test_format("v1-1-%d-1-1.1", age);

		test_write_file(name, "0123456789");
		ck_assert_ok(utimensat(AT_FDCWD, name, times, 0));
	}
	test_write_file("other", "kept");
	lane_folder_trim(35, 10);
	ck_assert_uint_eq(count_names("v1-1-[012]-*"), 3);
	ck_assert_uint_eq(count_names("v*"), 3);
	lane_folder_trim(100, 1);
	ck_assert_uint_eq(count_names("v*"), 1);
	ck_assert_ok(access("v1-1-0-1-1.1", F_OK));
	lane_folder_trim(0, 0);
	ck_assert_file("other", "kept");
}
