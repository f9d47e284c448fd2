"""usage: search.py PID WORD: names the processes under PID that have WORD in their memory, as it is
or in base64. The last line counts those that were searched."""
import base64
import glob
import re
import sys

# Only a sanitizer's shadow, which holds no data, is larger.
SHADOW_BYTES = 16 << 30

word = sys.argv[2].encode()
forms = [word] + [base64.b64encode(b" " * offset + word)[4:-4] for offset in range(3)]


def descendants(pid):
    for path in glob.glob(f"/proc/{pid}/task/*/children"):
        for child in open(path).read().split():
            yield child
            yield from descendants(child)


def resident(pid):
    """Yields each run of pages that the process has touched."""
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, \
            open(f"/proc/{pid}/pagemap", "rb", 0) as pages:
        for line in open(f"/proc/{pid}/maps"):
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if line.split()[1][0] != "r" or "[v" in line or end - start > SHADOW_BYTES:
                continue
            pages.seek(start // 512)
            flags = pages.read((end - start) // 512)[7::8]
            for run in re.finditer(b"[\x40-\xff]+", flags):
                memory.seek(start + run.start() * 4096)
                yield memory.read(len(run[0]) * 4096)


searched = 0
for pid in descendants(sys.argv[1]):
    name = open(f"/proc/{pid}/comm").read().strip()
    if name.startswith(("turret-gateway", "turret-rewrite")):
        continue
    searched += 1
    if any(form in data for data in resident(pid) for form in forms):
        print("sentry" if name == "turret-sentry" else "guest")
print(searched)
