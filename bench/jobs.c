/* bench/jobs.c - the jobs. Each prints something that depends on its work having been done. */
#include "bench/jobs.h"

#define SHELL(script) .argv = { "/bin/sh", "-ec", script }

const struct job jobs[] = {
	{
		.name = "start",
		.title = "start of /bin/true",
		.argv = { "/bin/true" },
		.is_start = true,
	},
	{
		.name = "spawn",
		.title = "a shell spawns 300 programs",
		SHELL("i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done; echo $i"),
	},
	{
		.name = "python",
		.title = "Python imports large modules",
		.argv = { "/usr/bin/python3", "-c",
			  ("import argparse, asyncio, decimal, email.parser, http.server, json, "
			   "logging, multiprocessing, pydoc, sqlite3, ssl, sys, tarfile, unittest, "
			   "urllib.request, xml.dom.minidom, zipfile; print(len(sys.modules))") },
	},
	{
		.name = "node",
		.title = "node starts",
		.argv = { "/usr/bin/node", "-p", "6 * 7" },
	},
	{
		.name = "git",
		.title = "git status, 6,000 files",
		.argv = { "/usr/bin/git", "-C", "tree", "status" },
	},
	{
		.name = "grep",
		.title = "grep -r, 6,000 files",
		SHELL("grep -r --exclude-dir=.git needle tree | sort"),
	},
	{
		.name = "untar",
		.title = "untar and rm -r, 6,000 files",
		SHELL("mkdir out; tar -xf tree.tar -C out; cksum out/tree/d119/f5999.txt; rm -r out"),
	},
	{
		.name = "make",
		.title = "make -j, 41 C files",
		SHELL("make -s -C project -j$(nproc); project/main"),
		.reset = "rm -f project/*.o project/main",
	},
	{
		.name = "pipe",
		.title = "1 GiB through a pipe",
		SHELL("dd if=/dev/zero bs=64K count=16K status=none | wc -c"),
	},
	{
		.name = "sqlite",
		.title = "10,000 SQLite commits",
		.argv = { "/usr/bin/sqlite3", "-bail", "commits.db", ".read commits.sql" },
		.reset = "rm -f commits.db*",
	},
	{
		.name = "download",
		.title = "curl, 2 GiB via the gateway",
		SHELL("curl -sS -o /dev/null -w '%{size_download}' http://$SERVER/2147483648"),
		.is_network = true,
	},
	{
		.name = "connect",
		.title = "2,000 connections via it",
		.argv = { "/usr/bin/python3", "-c",
			  ("import os, socket\n"
			   "host, port = os.environ['SERVER'].split(':')\n"
			   "address, total = (socket.gethostbyname(host), int(port)), 0\n"
			   "for _ in range(2000):\n"
			   "  with socket.socket() as s:\n"
			   "    s.connect(address)\n"
			   "    s.sendall(f'GET /100 HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n'.encode())\n"
			   "    while data := s.recv(4096): total += len(data)\n"
			   "print(total)") },
		.is_network = true,
		.connections = 2000,
	},
	{ 0 },
};
