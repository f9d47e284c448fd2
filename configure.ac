AC_PREREQ([2.71])
AC_INIT([Turret], [0.1.0], [], [turret])
AC_CONFIG_SRCDIR([tests/harness/test.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-define tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux*], [], [AC_MSG_ERROR([Turret needs Linux on x86-64])])

AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5])
PKG_CHECK_MODULES([GIT2], [libgit2])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.4])
PKG_CHECK_MODULES([CHECK], [check >= 0.15])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 3])
PKG_CHECK_MODULES([URING], [liburing >= 2.1])
dnl Debian 12 has llhttp only as sources, which are then compiled in.
PKG_CHECK_MODULES([LLHTTP], [libllhttp], [],
	[AS_IF([test -f /usr/share/llhttp/llhttp.c],
		[LLHTTP_SOURCE_DIR=/usr/share/llhttp
		 LLHTTP_CFLAGS="-isystem /usr/share/include/llhttp"],
		[AC_MSG_ERROR([llhttp not found: install libllhttp-dev or node-llhttp])])])
AC_SUBST([LLHTTP_SOURCE_DIR])
AM_CONDITIONAL([LLHTTP_FROM_SOURCE], [test -n "$LLHTTP_SOURCE_DIR"])
dnl Zydis ships no pkg-config file. The function is new in version 4.
AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [AC_SUBST([ZYDIS_LIBS], [-lZydis])],
	[AC_MSG_ERROR([Zydis 4 not found: install libzydis-dev])])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--disable-werror], [let the build go on after a compiler warning])])
dnl The code is kept free of gcc's warnings, not of clang's.
AS_IF([test "$enable_werror" != no && test "$enable_sanitizers" != fuzzer],
	[AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers@<:@=KIND@:>@],
		[build with ASan and UBSan, linked dynamically; KIND "fuzzer" adds libFuzzer
		 and needs clang, and "thread" builds with TSan instead])],
	[], [enable_sanitizers=no])
AS_CASE([$enable_sanitizers],
	[no], [STATIC_LDFLAGS='-static -Wl,-T,$(top_srcdir)/base/order.ld'],
	[yes], [SANITIZE_FLAGS=-fsanitize=address,undefined],
	[fuzzer], [SANITIZE_FLAGS=-fsanitize=address,undefined,fuzzer-no-link],
	[thread], [SANITIZE_FLAGS=-fsanitize=thread],
	[AC_MSG_ERROR([--enable-sanitizers takes "fuzzer", "thread" or no value])])
AS_IF([test "$enable_sanitizers" != no],
	[SANITIZE_FLAGS="$SANITIZE_FLAGS -fno-sanitize-recover=all"
	 SANITIZE_FLAGS="$SANITIZE_FLAGS -fno-omit-frame-pointer -DTURRET_SANITIZED"])
AC_SUBST([SANITIZE_FLAGS])
AC_SUBST([STATIC_LDFLAGS])
AM_CONDITIONAL([SANITIZED], [test "$enable_sanitizers" != no])
AM_CONDITIONAL([LIBFUZZER], [test "$enable_sanitizers" = fuzzer])

dnl Automake accepts linker flags among a program's libraries only as substitutions.
AC_SUBST([START_GROUP], [-Wl,--start-group])
AC_SUBST([END_GROUP], [-Wl,--end-group])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
