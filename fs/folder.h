/* fs/folder.h - open folders. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

int folder_open(struct file *file);

enum dirent_layout { DIRENT_OLD, DIRENT_64 };

/* As getdents(2) and getdents64(2). */
long folder_read(struct task *t, struct file *file, enum dirent_layout layout, guest_addr buffer,
		 size_t size);
