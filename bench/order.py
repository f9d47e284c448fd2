#!/usr/bin/env python3
"""Prints base/order.ld: finds the functions that starting a box runs, by a breakpoint in each."""
import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Iterable, NamedTuple

PROGRAMS = ("turret", "turret-sentry")
LIBRARIES = ("libc.a", "libgcc.a", "libgcc_eh.a", "libjansson.a", "libxxhash.a")
THROWAWAY, KEPT = ("run", "--rm", "true"), ("run", "true")
LARGE_BYTES = 4096

PTRACE_TRACEME, PTRACE_CONT, PTRACE_GETREGS, PTRACE_SETREGS = 0, 7, 12, 13
PTRACE_DETACH, PTRACE_SETOPTIONS = 17, 0x4200
FOLLOW_FORKS_THREADS_AND_EXECS = 0x1E
EVENT_EXEC = 4
WAIT_FOR_THREADS_TOO = 0x40000000
REGISTER_COUNT, RIP = 27, 16
PR_SET_CHILD_SUBREAPER = 36
BREAKPOINT = b"\xcc"

SCRIPT = """\
/* base/order.ld - puts together what starting a box touches. `./dev order` writes this file.
 * Linux maps a file 64 KiB at a time, so a function that runs brings its neighbours in, and each
 * such page has a price at the start and at the end. A name that is missing here, or matches
 * nothing, costs only that. */
SECTIONS
{{
\t.text.start : {{
\t\t*crt*.o(.text*) *(.text.startup.*)
{common}

\t\t/* What a kept box and empty caches add. */
{further}
\t}}
}}
INSERT BEFORE .text;

/* Among the small variables, each buffer would put the next of them on another page. */
SECTIONS
{{
\t.bss.large : {{
\t\t*(
{buffers}
\t\t)
\t}}
}}
INSERT AFTER .bss;

/* Tables, mostly for other locales than C and for floating point. */
SECTIONS
{{
\t.rodata.cold : {{
\t\t*libc.a:C-ctype.o(.rodata*) *libc.a:fpioconst.o(.rodata*)
\t}}
}}
INSERT AFTER .gcc_except_table;
"""

libc = ctypes.CDLL(None)
libc.ptrace.argtypes = 4 * [ctypes.c_long]


class Symbol(NamedTuple):
    name: str
    kind: str
    address: int
    size: int
    member: str  # of an archive


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols_of(path: str) -> list[Symbol]:
    lines = re.findall(r"^.*?(?:\[(.*)\])?: (\S+) (\w) (\w+) (\w+)$",
                       output_of("nm", "--portability", "--print-file-name", path), re.M)
    return [Symbol(name, kind, int(address, 16), int(size, 16), member)
            for member, name, kind, address, size in lines]


def is_function(symbol: Symbol) -> bool:
    return symbol.kind in "tTWi"


class Program:
    def __init__(self, path: Path) -> None:
        self.symbols = symbols_of(str(path))
        self.first_bytes = {s.address: b"" for s in self.symbols if is_function(s)}
        self.reached: set[int] = set()

    def set_breakpoints(self, memory: int) -> None:
        for address in self.first_bytes:
            self.first_bytes[address] = os.pread(memory, 1, address)
            os.pwrite(memory, BREAKPOINT, address)

    def clear_breakpoint(self, memory: int, thread: int) -> None:
        registers = (ctypes.c_ulong * REGISTER_COUNT)()
        if libc.ptrace(PTRACE_GETREGS, thread, 0, ctypes.addressof(registers)):
            return
        registers[RIP] -= len(BREAKPOINT)
        libc.ptrace(PTRACE_SETREGS, thread, 0, ctypes.addressof(registers))
        os.pwrite(memory, self.first_bytes[registers[RIP]], registers[RIP])
        self.reached.add(registers[RIP])


def take_stop(programs: dict[str, Program], thread: int, status: int) -> None:
    number, event = os.WSTOPSIG(status), status >> 16
    program = programs.get(Path(os.readlink(f"/proc/{thread}/exe")).name)
    if not program:
        libc.ptrace(PTRACE_DETACH, thread, 0, 0)
        return
    with open(f"/proc/{thread}/mem", "r+b", buffering=0) as memory:
        if event == EVENT_EXEC:
            program.set_breakpoints(memory.fileno())
        elif number == signal.SIGTRAP and not event:
            program.clear_breakpoint(memory.fileno(), thread)
    libc.ptrace(PTRACE_CONT, thread, 0, 0 if number in (signal.SIGTRAP, signal.SIGSTOP) else number)


def start_traced(command: list[str], home: str) -> int:
    child = os.fork()
    if not child:
        os.chdir(f"{home}/work")
        os.dup2(os.open("../output", os.O_WRONLY | os.O_CREAT), 1)
        libc.ptrace(PTRACE_TRACEME, 0, 0, 0)
        signal.raise_signal(signal.SIGSTOP)
        os.execve(command[0], command, {"HOME": home, "PATH": f"{home}/bin:/usr/bin"})
    os.waitpid(child, 0)
    libc.ptrace(PTRACE_SETOPTIONS, child, 0, FOLLOW_FORKS_THREADS_AND_EXECS)
    libc.ptrace(PTRACE_CONT, child, 0, 0)
    return child


def follow(programs: dict[str, Program], first: int) -> None:
    """Returns when all that `first` has started is over."""
    while True:
        try:
            thread, status = os.waitpid(-1, WAIT_FOR_THREADS_TOO)
            if os.WIFSTOPPED(status):
                take_stop(programs, thread, status)
            elif thread == first and status:
                sys.exit("order: a box did not start; see `turret doctor`")
        except (FileNotFoundError, ProcessLookupError):
            continue  # it was killed meanwhile
        except ChildProcessError:
            return


def library_members() -> dict[str, set[str]]:
    """Where each function is, for the libraries that have no section for each."""
    members: dict[str, set[str]] = {}
    for library in LIBRARIES:
        path = output_of("cc", f"-print-file-name={library}").strip()
        for symbol in filter(is_function, symbols_of(path)):
            members.setdefault(symbol.name, set()).add(f"*{library}:{symbol.member}(.text*)")
    return members


def listed(words: Iterable[str], depth: int) -> str:
    lines = textwrap.wrap(" ".join(sorted(set(words))), 100 - 8 * depth, break_on_hyphens=False)
    return "\n".join("\t" * depth + line for line in lines)


def sections_of(names: set[str], own_names: set[str]) -> str:
    members = library_members()
    places = [members[name] for name in names if len(members.get(name, ())) == 1]
    functions = [f".text.{name}" for name in names & own_names]
    return f"{listed(set().union(*places), 2)}\n\t\t*(\n{listed(functions, 3)}\n\t\t)"


def functions_run(build: Path, home: str, *starts: tuple[str, ...]) -> set[str]:
    programs = {name: Program(build / name) for name in PROGRAMS}
    for words in starts:
        follow(programs, start_traced([str(build / "turret"), *words], home))
    return {symbol.name for program in programs.values() for symbol in program.symbols
            if symbol.address in program.reached}


def main() -> None:
    if len(sys.argv) != 2 or os.geteuid():
        sys.exit("usage: order.py BUILD_FOLDER, as root, since others cannot read turret's memory")
    build = Path(sys.argv[1]).resolve()
    own_files = [*build.glob("lib*.a"), *build.glob("[hs]*/**/turret[-_]*.o")]
    own = [symbol for file in own_files for symbol in symbols_of(str(file))]
    own_names = {symbol.name for symbol in own}
    buffers = [f".bss.{s.name}" for s in own if s.kind in "bB" and s.size >= LARGE_BYTES]

    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as home:
        output_of("git", "init", f"{home}/work")
        Path(home, "work/README").touch()
        Path(home, "bin").mkdir()
        further = functions_run(build, home, THROWAWAY, KEPT, KEPT, THROWAWAY)
        common = functions_run(build, home, THROWAWAY)
    print(SCRIPT.format(common=sections_of(common, own_names),
                        further=sections_of(further - common, own_names),
                        buffers=listed(buffers, 3)), end="")


if __name__ == "__main__":
    main()
