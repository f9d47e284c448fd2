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

libhost_a_SOURCES += host/gateway/secrets/options.c host/gateway/secrets/options.h
libhost_a_SOURCES += host/gateway/secrets/path.c host/gateway/secrets/path.h
libhost_a_SOURCES += host/gateway/secrets/rules.c host/gateway/secrets/rules.h
libhost_a_SOURCES += host/gateway/secrets/source.c host/gateway/secrets/source.h
libhost_a_SOURCES += host/gateway/secrets/trust.c host/gateway/secrets/trust.h

libgateway_a_SOURCES += host/gateway/secrets/authority.c host/gateway/secrets/authority.h
libgateway_a_SOURCES += host/gateway/secrets/exchange.h
libgateway_a_SOURCES += host/gateway/secrets/http.c host/gateway/secrets/http.h
libgateway_a_SOURCES += host/gateway/secrets/mask.c host/gateway/secrets/mask.h
libgateway_a_SOURCES += host/gateway/secrets/message.c host/gateway/secrets/message.h
libgateway_a_SOURCES += host/gateway/secrets/request.c
libgateway_a_SOURCES += host/gateway/secrets/response.c
libgateway_a_SOURCES += host/gateway/secrets/scope.c host/gateway/secrets/scope.h
libgateway_a_SOURCES += host/gateway/secrets/secrets.c host/gateway/secrets/secrets.h
libgateway_a_SOURCES += host/gateway/secrets/session.c host/gateway/secrets/session.h
libgateway_a_SOURCES += host/gateway/secrets/tls.c host/gateway/secrets/tls.h
libgateway_a_SOURCES += host/gateway/secrets/websocket.c host/gateway/secrets/websocket.h

pkglibexec_PROGRAMS += turret-authority
turret_authority_SOURCES = host/gateway/secrets/authority_main.c
turret_authority_CFLAGS = $(CHECKED_CFLAGS)
turret_authority_LDADD = libgateway.a $(HOST_LIBS) $(OPENSSL_LIBS)

libhost_a_SOURCES += host/gateway/secrets/renewal.c host/gateway/secrets/renewal.h

pkglibexec_PROGRAMS += turret-subscription
turret_subscription_SOURCES = host/agents/subscription_main.c
turret_subscription_SOURCES += host/agents/post.c host/agents/post.h
turret_subscription_CFLAGS = $(CHECKED_CFLAGS) -pthread
turret_subscription_LDADD = libgateway.a $(HOST_LIBS) $(GATEWAY_LIBS) $(JANSSON_LIBS)
