# Each top folder lists its files in its local.mk, one line per file.

AM_CPPFLAGS = -I$(top_srcdir) -I$(top_builddir) -D_GNU_SOURCE \
	-DTURRET_HELPER_DIR='"$(pkglibexecdir)"' \
	$(XXHASH_CFLAGS) $(SECCOMP_CFLAGS) $(GIT2_CFLAGS) $(CHECK_CFLAGS) \
	$(OPENSSL_CFLAGS) $(URING_CFLAGS) $(LLHTTP_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter $(WERROR)
ARFLAGS = cr

# For code that runs outside a box. The stub and guest programs stay without the sanitizers.
CHECKED_CFLAGS = $(AM_CFLAGS) -fPIE -fstack-protector-strong $(SANITIZE_FLAGS)
# For base/order.ld.
CHECKED_CFLAGS += -ffunction-sections -fdata-sections

KERNEL_ARCHIVES = libsyscalls.a libsentry.a libnetstack.a libfs.a libplatform.a libstore.a libbase.a
HOST_ARCHIVES = libhost.a libstore.a libbase.a
KERNEL_LIBS = $(START_GROUP) $(KERNEL_ARCHIVES) $(END_GROUP) $(XXHASH_LIBS)
HOST_LIBS = $(HOST_ARCHIVES) $(XXHASH_LIBS) $(JANSSON_LIBS)

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
dist_doc_DATA = LICENSE
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = dev .ci/run .clang-format .clang-tidy

include base/local.mk
include store/local.mk
include platform/local.mk
include fs/local.mk
include netstack/local.mk
include sentry/local.mk
include syscalls/local.mk
include host/local.mk
include host/copy/local.mk
include host/gateway/local.mk
include host/image/local.mk
include host/mcp/local.mk
include host/oci/local.mk
include host/snapshot/local.mk
include tests/local.mk
include tests/fuzz/local.mk
include bench/local.mk
include docs/local.mk
include packaging/local.mk

.PHONY: generated
generated: $(BUILT_SOURCES)

# How clang-tidy and editors compile any file.
CLEANFILES += compile_flags.txt
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 >$@

# A change made in a box reaches the workspace only if the installed copy finds its helpers.
installcheck-local:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && mkdir "$$scratch/work" && \
	cd "$$scratch/work" && export XDG_STATE_HOME="$$scratch" XDG_CACHE_HOME="$$scratch" && \
	'$(bindir)/turret' run --lane off -- sh -c 'echo installed >file' && \
	'$(bindir)/turret' apply && grep -x installed file
