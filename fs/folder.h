/* fs/folder.h - open folders. Runs under the kernel lock. Host syscalls: none. */
#pragma once

#include "fs/file.h"

int folder_open(struct file *file);

/* Visits the names that the folder has now, in the order of a listing, without "." and "..". */
must_check int folder_for_each(struct task *t, struct inode *dir,
			       void (*visit)(void *arg, const char *name, size_t length,
					     unsigned char type),
			       void *arg);

enum dirent_layout { DIRENT_OLD, DIRENT_64 };

/* As getdents(2) and getdents64(2). */
long folder_read(struct task *t, struct file *file, enum dirent_layout layout, guest_addr buffer,
		 size_t size);
/* Whether a folder_read() that has just succeeded gave the last name. */
bool folder_is_read(const struct file *file);
