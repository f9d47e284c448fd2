GATEWAY_LIBS = $(OPENSSL_LIBS) $(URING_LIBS) $(LLHTTP_LIBS) $(SECCOMP_LIBS)

noinst_LIBRARIES += libgateway.a
libgateway_a_CFLAGS = $(CHECKED_CFLAGS) -pthread

if LLHTTP_FROM_SOURCE
LLHTTP_OBJECTS = llhttp-api.o llhttp-http.o llhttp-llhttp.o
libgateway_a_LIBADD = $(LLHTTP_OBJECTS)
CLEANFILES += $(LLHTTP_OBJECTS)
llhttp-%.o: $(LLHTTP_SOURCE_DIR)/%.c
	$(AM_V_CC)$(CC) $(LLHTTP_CFLAGS) $(CHECKED_CFLAGS) $(CFLAGS) -DLLHTTP_STRICT_MODE=1 -w -c -o $@ $<
endif

libgateway_a_SOURCES =
libgateway_a_SOURCES += host/gateway/filter.h
libgateway_a_SOURCES += host/gateway/connection.c host/gateway/connection.h
libgateway_a_SOURCES += host/gateway/dial.c host/gateway/dial.h
libgateway_a_SOURCES += host/gateway/engine.c host/gateway/engine.h
libgateway_a_SOURCES += host/gateway/engine_epoll.c host/gateway/engine_uring.c
libgateway_a_SOURCES += host/gateway/hello.c host/gateway/hello.h
libgateway_a_SOURCES += host/gateway/jail.c host/gateway/jail.h
libgateway_a_SOURCES += host/gateway/name_check.c host/gateway/name_check.h
libgateway_a_SOURCES += host/gateway/notes.c host/gateway/notes.h
libgateway_a_SOURCES += host/gateway/proxy.c host/gateway/proxy.h
libgateway_a_SOURCES += host/gateway/pump.c host/gateway/pump.h
libgateway_a_SOURCES += host/gateway/requests.c host/gateway/requests.h
libgateway_a_SOURCES += host/gateway/resolver.c host/gateway/resolver.h

pkglibexec_PROGRAMS += turret-gateway
turret_gateway_SOURCES = host/gateway/main.c
turret_gateway_CFLAGS = $(CHECKED_CFLAGS) -pthread
turret_gateway_LDADD = libgateway.a $(HOST_LIBS) $(GATEWAY_LIBS)
