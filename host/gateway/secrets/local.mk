libhost_a_SOURCES += host/gateway/secrets/rules.c host/gateway/secrets/rules.h

libgateway_a_SOURCES += host/gateway/secrets/secrets.h
