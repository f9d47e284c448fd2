#!/bin/sh -eu
# pip builds a package and installs it into a venv. Its program uses multiprocessing in all three ways.
/usr/bin/python3 -m venv --system-site-packages venv
mkdir source
cat >source/setup.py <<'EOF'
from setuptools import setup
setup(name="squares", version="1.0", py_modules=["squares"],
      entry_points={"console_scripts": ["squares = squares:main"]})
EOF
cat >source/squares.py <<'EOF'
import multiprocessing
from multiprocessing import shared_memory


def square(number):
    return number * number


def fill(name, results):
    memory = shared_memory.SharedMemory(name)
    memory.buf[:2] = b"ok"
    memory.close()
    results["child"] = True


def main():
    for method in "fork", "spawn", "forkserver":
        context = multiprocessing.get_context(method)
        memory = shared_memory.SharedMemory(create=True, size=2)
        with context.Pool(3) as pool, context.Manager() as manager:
            results = manager.dict()
            pool.apply(fill, (memory.name, results))
            print(method, sum(pool.map(square, range(1000))), bytes(memory.buf), dict(results))
        memory.close()
        memory.unlink()
EOF
venv/bin/pip install --no-index --no-build-isolation ./source >&2
venv/bin/pip list --local --format freeze | grep squares
venv/bin/squares
venv/bin/pip uninstall --yes squares >&2
ls venv/bin
echo 'done'
