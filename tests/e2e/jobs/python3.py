#!/usr/bin/python3
"""Files, mappings, children, threads, asyncio, signals, terminals and a virtual environment."""
import asyncio
import concurrent.futures
import errno
import fcntl
import hashlib
import mmap
import multiprocessing
import os
import pathlib
import pty
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import venv
import zipfile


def files():
    root = pathlib.Path("tree")
    (root / "package").mkdir(parents=True)
    (root / "package/answer.py").write_text("VALUE = 42\n")
    (root / "data").write_bytes(bytes(range(256)) * 4096)
    shutil.copytree(root, "copy")
    with zipfile.ZipFile(shutil.make_archive("packed", "zip", "copy")) as archive:
        print(sorted(archive.namelist()), archive.testzip())
    shutil.rmtree("copy")
    subprocess.run([sys.executable, "-c", "import package.answer"], cwd=root, check=True)
    print(sorted(str(path) for path in root.rglob("*")))
    with tempfile.TemporaryFile() as file:
        file.write(b"nameless")
        file.seek(4)
        print(file.read(), os.fstat(file.fileno()).st_nlink)


def mappings_and_locks():
    with open("tree/data", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        fcntl.lockf(file, fcntl.LOCK_EX)
        if os.fork() == 0:
            view[5000:5005] = b"child"
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                os._exit(error.errno)
            os._exit(0)
        print(errno.errorcode[os.waitstatus_to_exitcode(os.wait()[1])])
        print(view[5000:5005], os.pread(file.fileno(), 5, 5000))


def digest(number):
    return hashlib.sha256(bytes(number * 1000)).hexdigest()[:8]


def workers():
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        print(list(pool.map(digest, range(200)))[-3:])
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(3) as pool:
            print(method, pool.map(digest, range(200))[-3:])


def children():
    text = b"line\n" * 100000
    print(subprocess.run(["cat"], input=text, capture_output=True, check=True).stdout == text)
    try:
        subprocess.run(["sleep", "100"], timeout=0.1, check=True)
    except subprocess.TimeoutExpired:
        print("timed out")
    try:
        subprocess.run(["./absent"], check=True)
    except OSError as error:
        print(error)
    venv.create("env", symlinks=True)
    where = "import os, sys; print(os.path.basename(sys.prefix))"
    print(subprocess.check_output(["env/bin/python", "-c", where]))


async def event_loop():
    near, far = socket.socketpair()
    child = await asyncio.create_subprocess_exec("tr", "a-z", "A-Z", stdin=far, stdout=far)
    far.close()
    reader, writer = await asyncio.open_connection(sock=near)
    writer.write(b"through a socket")
    writer.write_eof()
    print(await asyncio.gather(reader.read(), child.wait(), asyncio.sleep(0.01, "slept")))
    writer.close()


def signals():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for wait in (lambda: time.sleep(100), lambda: select.select([], [], [])):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            wait()
        except KeyboardInterrupt:
            print("interrupted")


def terminal():
    pid, master = pty.fork()
    if pid == 0:
        os.execlp("sh", "sh", "-c", 'test -t 0 && read -r word && echo "got $word"')
    os.write(master, b"typed\n")
    seen = b""
    while not seen.endswith(b"got typed\r\n"):
        seen += os.read(master, 100)
    print(seen, os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    files()
    mappings_and_locks()
    workers()
    children()
    asyncio.run(event_loop())
    signals()
    terminal()
    print("done")
