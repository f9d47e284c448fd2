noinst_LIBRARIES += libplatform.a
libplatform_a_CFLAGS = $(CHECKED_CFLAGS)
libplatform_a_SOURCES =
libplatform_a_SOURCES += platform/rewrite/format.h
libplatform_a_SOURCES += platform/platform.h platform/stub/slot.h platform/stub/layout.h
