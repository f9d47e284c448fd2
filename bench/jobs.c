/* bench/jobs.c - the jobs. Each prints something that depends on its work having been done. */
#include "bench/jobs.h"

#define SHELL(script) .argv = { "/bin/sh", "-ec", script }
#define CALL(call, words)                                                             \
	{                                                                             \
		.name = (call), .title = (words), .kind = JOB_CALL, .input = "probe", \
		.argv = { "./probe", "call", call },                                  \
	}

const struct job jobs[] = {
	{
		.name = "start",
		.title = "start of /bin/true",
		.argv = { "/bin/true" },
		.kind = JOB_START,
	},
	{
		.name = "start-large",
		.title = "start among 100,000 files",
		.argv = { "/bin/true" },
		.kind = JOB_START,
		.input = "large",
		.workspace = "large",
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
		.input = "tree",
	},
	{
		.name = "grep",
		.title = "grep -r, 6,000 files",
		SHELL("grep -r --exclude-dir=.git needle tree | sort"),
		.input = "tree",
	},
	{
		.name = "untar",
		.title = "untar and rm -r, 6,000 files",
		SHELL("mkdir out; tar -xf tree.tar -C out; cksum out/tree/d119/f5999.txt; rm -r out"),
		.input = "tree",
	},
	{
		.name = "make",
		.title = "make -j, 41 C files",
		SHELL("make -s -C project -j$(nproc); project/main"),
		.reset = "rm -f project/*.o project/main",
		.input = "project",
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
		.input = "commits",
	},
	{
		.name = "npm",
		.title = "npm installs 30 packages",
		SHELL("cd app; npm install --silent --no-audit --no-fund --no-update-notifier "
		      "--cache .cache --replace-registry-host always --registry http://$SERVER/registry/; "
		      "cat node_modules/*/lib/* | cksum"),
		.input = "app",
		.reset = "cd app; rm -rf .cache node_modules package-lock.json",
		.needs_server = true,
	},
	{
		.name = "cargo",
		.title = "cargo builds 3 crates",
		SHELL("cd crates; CARGO_HOME=$PWD/home cargo build --quiet --offline; target/debug/top"),
		.input = "crates",
		.reset = "rm -rf crates/target",
	},
	{
		.name = "go",
		.title = "Go builds 12 packages",
		SHELL("cd module; GOCACHE=$PWD/cache go build -o top .; ./top"),
		.input = "module",
		.reset = "cd module; rm top; find cache -type f -newer stamp -delete",
	},
	CALL("getppid", "getppid"),
	CALL("stat", "stat"),
	CALL("open", "open and close"),
	CALL("relay", "a byte to a process and back"),
	CALL("fork", "fork and wait"),
	{
		.name = "http",
		.title = "loopback HTTP, kept alive",
		.argv = { "./loopback", "16", "50000", "1024", "keep" },
		.kind = JOB_NETWORK,
		.input = "loopback",
	},
	{
		.name = "accept",
		.title = "loopback HTTP, 10,000 clients",
		.argv = { "./loopback", "16", "10000", "1024", "close" },
		.kind = JOB_NETWORK,
		.input = "loopback",
	},
	{
		.name = "bulk",
		.title = "loopback HTTP, 1 GiB",
		.argv = { "./loopback", "1", "1024", "1048576", "keep" },
		.kind = JOB_NETWORK,
		.input = "loopback",
	},
	{
		.name = "download",
		.title = "2 GiB via the gateway",
		.argv = { "/usr/bin/python3", "-c",
			  ("import os, socket\n"
			   "host, port = os.environ['SERVER'].split(':')\n"
			   "s, buffer = socket.create_connection((host, port)), bytearray(1 << 18)\n"
			   "s.sendall(f'GET /{2 << 30} HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n'.encode())\n"
			   "print(sum(iter(lambda: s.recv_into(buffer), 0)))") },
		.kind = JOB_NETWORK,
		.needs_server = true,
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
		.kind = JOB_NETWORK,
		.connections = 2000,
		.needs_server = true,
	},
	{ 0 },
};
