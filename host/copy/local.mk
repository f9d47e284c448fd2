libhost_a_SOURCES += host/copy/errand.c host/copy/errand.h
libhost_a_SOURCES += host/copy/files.c host/copy/files.h
libhost_a_SOURCES += host/copy/parcel.c host/copy/parcel.h
libhost_a_SOURCES += host/copy/stage.c host/copy/stage.h
libreview_a_SOURCES += host/copy/copy.c host/copy/copy.h host/copy/outward.c

# It runs as a guest, on any system, so it is static and has no sanitizers.
pkglibexec_PROGRAMS += turret-courier
turret_courier_SOURCES = host/copy/courier.c host/copy/parcel.c base/alloc.c base/text.c
turret_courier_CFLAGS = $(AM_CFLAGS)
turret_courier_LDFLAGS = -static
