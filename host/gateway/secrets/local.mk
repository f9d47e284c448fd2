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
