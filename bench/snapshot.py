#!/usr/bin/env python3
"""Behind `./dev bench snapshot [FILES [MEGABYTES]]`: times starts from a large snapshot beside
those of an empty box, in turns. The current folder is an empty scratch folder."""
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

ROUNDS = 100

# Half of the files lie in the workspace and half in the home. One in a thousand is large, and those
# have half of the bytes.
FILL = """
import os, sys
files, size = int(sys.argv[1]), int(sys.argv[2])
for i in range(files):
    folder = f"{os.environ['HOME'] if i % 2 else '.'}/modules/{i // 10000}/{i // 100}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{i}", "wb") as file:
        file.write(os.urandom(size // 2 // (files // 1000 if i % 1000 == 0 else files)))
"""


def timed(*words: str) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.argv[1], *words], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        sys.exit(f"turret {' '.join(words[:4])}: {done.stderr.decode()}")
    return time.perf_counter() - start


def throwaway(*options: str) -> float:
    return timed("run", "--rm", *options, "true")


def moved(*options: str) -> float:
    return throwaway("--workspace", "../other", *options)


def kept(*options: str) -> float:
    took = timed("run", "--box", "new", *options, "true")
    timed("rm", "--box", "new")
    return took


def started(*options: str) -> float:
    took = timed("start", "--box", "new", "--json", *options)
    timed("stop", "--box", "new")
    timed("rm", "--box", "new")
    return took


def compare(title: str, start: Callable[..., float]) -> None:
    rounds = [(start(), start("--from", "large")) for _ in range(ROUNDS)]
    empty, large = (statistics.median(times) * 1000 for times in zip(*rounds))
    print(f"{title:36} {empty:6.1f} ms {large:6.1f} ms {large / empty:6.2f}")


def main() -> None:
    files = max(int(sys.argv[2]), 1000) if len(sys.argv) > 2 else 100_000
    megabytes = int(sys.argv[3]) if len(sys.argv) > 3 else 1000
    os.mkdir("../other")
    timed("run", "--", "python3", "-c", FILL, str(files), str(megabytes * 1_000_000))
    os.sync()
    print(f"{files} files, {megabytes} MB")
    for line in "snapshot large", "export large ../file", "import ../file copy":
        print(f"{line.split()[0]:36} {timed(*line.split()):6.1f} s")
        os.sync()
    print(f"\n{f'median of {ROUNDS}':36} {'empty':>9} {'snapshot':>9} {'ratio':>6}")
    compare("run --rm true", throwaway)
    compare("the same in another workspace", moved)
    compare("run --box NEW true", kept)
    compare("start --box NEW --json", started)


main()
