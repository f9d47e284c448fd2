/* fs/memfile.h - regular files whose data is in memory: those of a tmpfs, and memfds.
 * Runs under the kernel lock.
 * Host syscalls: memfd_create, pread64, pwrite64, ftruncate, fallocate, lseek, fstat,
 * copy_file_range, close, sysinfo. */
#pragma once

#include "fs/file.h"

/* An empty file with one reference, which accepts no seals. The caller fills in `attr`. */
struct inode *memfile_new(struct filesystem *fs);
/* One of zeros that is in no folder, open for reading and writing. */
struct file *memfile_new_unnamed(const struct creds *creds, const char *description, off_t size);
/* Whether its data is in this file of the host's. */
bool memfile_lives_in(struct inode *inode, dev_t host_dev, ino_t host_ino);
/* Whether any guest has a shared mapping of it. The sentry implements this. */
bool memfile_mapped_shared(struct inode *memfile);
/* The statfs operation of a filesystem of such files. They all draw on one allowance. */
int memfile_statfs(struct filesystem *fs, struct statfs *out);

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 0x08U
#define MFD_EXEC	0x10U
#endif

/* `flags` may have MFD_ALLOW_SEALING and MFD_NOEXEC_SEAL. */
struct file *memfd_new(const struct creds *creds, const char *name, unsigned flags);
