GATEWAY_LIBS = $(OPENSSL_LIBS) $(URING_LIBS) $(LLHTTP_LIBS) $(SECCOMP_LIBS)

noinst_LIBRARIES += libgateway.a
libgateway_a_CFLAGS = $(CHECKED_CFLAGS) -pthread

if LLHTTP_FROM_SOURCE
LLHTTP_OBJECTS = llhttp-api.o llhttp-http.o llhttp-llhttp.o
libgateway_a_LIBADD = $(LLHTTP_OBJECTS)
CLEANFILES += $(LLHTTP_OBJECTS)
llhttp-%.o: $(LLHTTP_SOURCE_DIR)/%.c
	$(AM_V_CC)$(CC) $(LLHTTP_CFLAGS) $(CHECKED_CFLAGS) $(CFLAGS) -w -c -o $@ $<
endif

libgateway_a_SOURCES =
libgateway_a_SOURCES += host/gateway/filter.h
