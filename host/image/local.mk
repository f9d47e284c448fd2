libhost_a_SOURCES += host/image/cache.c host/image/cache.h
libhost_a_SOURCES += host/image/root.c host/image/root.h
libhost_a_SOURCES += host/image/system.c host/image/system.h

pkglibexec_PROGRAMS += turret-image
turret_image_SOURCES = host/image/main.c
turret_image_SOURCES += host/image/manifest.c host/image/manifest.h
turret_image_SOURCES += host/image/place.c host/image/place.h
turret_image_SOURCES += host/image/tar.c host/image/tar.h
turret_image_SOURCES += host/image/tree.c host/image/tree.h
turret_image_CFLAGS = $(CHECKED_CFLAGS) $(ARCHIVE_CFLAGS)
turret_image_LDADD = $(HOST_LIBS) $(ARCHIVE_LIBS) $(OPENSSL_LIBS)
