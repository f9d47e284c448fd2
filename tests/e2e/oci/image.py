"""usage: image.py FOLDER NAME ARCHIVE. Packs an image that sleeps, as `docker save` would."""
import hashlib
import io
import json
import sys
import tarfile

folder, name, archive = sys.argv[1:]
layer = io.BytesIO()
with tarfile.open(fileobj=layer, mode="w") as tar:
    tar.add(folder, ".")
config = {
    "architecture": "amd64",
    "os": "linux",
    "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "100"]},
    "rootfs": {
        "type": "layers",
        "diff_ids": ["sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()],
    },
}
manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
members = {
    "layer.tar": layer.getvalue(),
    "config.json": json.dumps(config).encode(),
    "manifest.json": json.dumps(manifest).encode(),
}
with tarfile.open(archive, "w") as tar:
    for member, content in members.items():
        info = tarfile.TarInfo(member)
        info.size = len(content)
        tar.addfile(info, io.BytesIO(content))
