noinst_LIBRARIES += libsentry.a
libsentry_a_CFLAGS = $(CHECKED_CFLAGS)
libsentry_a_SOURCES =
libsentry_a_SOURCES += sentry/boot.h
libsentry_a_SOURCES += sentry/syscall.h
libsentry_a_SOURCES += sentry/task.h sentry/signal.h
libsentry_a_SOURCES += sentry/mounts.c
