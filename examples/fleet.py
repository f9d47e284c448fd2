#!/usr/bin/env python3
"""Runs one task in each of many boxes on the current folder, and applies the best result.

usage: fleet.py [BOXES]
"""
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Stands for an agent. It fails in every fifth box, and writes more lines in each later one.
TASK = '[ $((ATTEMPT % 5)) != 0 ] && seq "$ATTEMPT" >result.txt'


def turret(verb: str, box: str, *words: str) -> "subprocess.CompletedProcess[str]":
    """Status 125 is Turret's own failure. Any other is the caller's to judge."""
    done = subprocess.run(["turret", verb, "--box", box, *words], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")
    if done.returncode == 125:
        raise RuntimeError(done.stderr)
    return done


def ask(verb: str, box: str, *words: str) -> Any:
    return json.loads(turret(verb, box, "--json", *words).stdout)


def begin(box: str, attempt: int) -> int:
    """Returns the task's pid in the box."""
    ask("start", box, "--lifetime", "10m", "--memory", "1G")
    task = ask("run", box, "--detach", "--timeout", "1m", "--env", f"ATTEMPT={attempt}",
               "--", "sh", "-c", TASK)
    return int(task["pid"])


def score(box: str, pid: int) -> int:
    """Waits for the task. Returns the number of lines that it added, or -1 if it failed."""
    if turret("attach", box, str(pid)).returncode != 0:
        return -1
    return sum(change["insertions"] for change in ask("diff", box)["changes"])


def remove(box: str) -> None:
    for verb in ("stop", "rm"):
        subprocess.run(["turret", verb, "--box", box], capture_output=True)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    boxes = [f"fleet-{os.getpid()}-{number}" for number in range(count)]
    try:
        with ThreadPoolExecutor(8) as pool:
            pids = list(pool.map(begin, boxes, range(1, count + 1)))
            scores = list(pool.map(score, boxes, pids))
        running = sum(ask("ls", box)["boxes"][0]["state"] == "busy" for box in boxes)
        print(f"{running} boxes running, {scores.count(-1)} tasks failed")
        outcome = ask("apply", boxes[scores.index(max(scores))])
        print(f"the best added {max(scores)} lines; changes applied: {outcome['applied']}")
    finally:
        for box in boxes:
            remove(box)


if __name__ == "__main__":
    main()
