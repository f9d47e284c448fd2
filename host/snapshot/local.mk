libhost_a_SOURCES += host/snapshot/snapshot.h
