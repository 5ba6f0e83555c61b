"""Writes small images in every form, and serves one as a registry would."""

import base64
import gzip
import hashlib
import http.server
import io
import json
import struct
import subprocess
import tarfile
import threading
from pathlib import Path

from stand_ins import zstd_frame

# What NVIDIA's images for CUDA 12.8 set.
BRANDS = "unknown grid tesla nvidia quadro quadrortx nvidiartx vapps vpc vcs vws cloudgaming"
REQUIRE_12_8 = "NVIDIA_REQUIRE_CUDA=cuda>=12.8 " + " ".join(
    f"brand={brand},driver>={branch},driver<{branch + 1}"
    for branch in (470, 535, 550, 560, 565)
    for brand in BRANDS.split()
)
COMPRESSIONS = {
    "": lambda data: data,
    "+gzip": lambda data: gzip.compress(data, mtime=0),
    "+zstd": zstd_frame,
}


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def tar(members):
    """Each is bytes, a file to copy, None for a folder, "-> target", or "=> twin"."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, value in members.items():
            info = tarfile.TarInfo(name)
            content = value.read_bytes() if isinstance(value, Path) else value
            if content is None:
                info.type = tarfile.DIRTYPE
            elif isinstance(content, str):
                info.type = tarfile.SYMTYPE if content[0] == "-" else tarfile.LNKTYPE
                info.linkname = content[3:]
            else:
                info.size = len(content)
            archive.addfile(info, io.BytesIO(content) if info.size else None)
    return data.getvalue()


def members_of(folder, top):
    return {
        f"{top}/{path.relative_to(folder)}": f"-> {path.readlink()}" if path.is_symlink() else path
        for path in sorted(folder.rglob("*"))
        if path.is_symlink() or path.is_file()
    }


class Image:
    def __init__(self, *layers, env=(), entry=None, cpu="amd64", compression="+gzip"):
        self.plain = [tar(layer) for layer in layers]
        self.blobs = {}
        steps = [f"|1 TOKEN=hunter2 /bin/sh -c step {n + 1}" for n in range(len(layers))]
        self.config = json.dumps(
            {
                "os": "linux",
                "architecture": cpu,
                "config": {"Env": list(env), "Entrypoint": entry, "Cmd": None},
                "rootfs": {"type": "layers", "diff_ids": [digest(each) for each in self.plain]},
                "history": [{"created_by": "ENV A=1", "empty_layer": True}]
                + [{"created_by": step} for step in steps],
            }
        ).encode()
        self.layers = [
            self.add(COMPRESSIONS[compression](each), "layer.v1.tar" + compression)
            for each in self.plain
        ]
        manifest = {
            "schemaVersion": 2,
            "config": self.add(self.config, "config.v1+json"),
            "layers": self.layers,
        }
        self.top = self.add(json.dumps(manifest).encode(), "manifest.v1+json")
        self.platform = {"os": "linux", "architecture": cpu}

    def add(self, data, kind):
        self.blobs[digest(data)] = data
        return {
            "mediaType": "application/vnd.oci.image." + kind,
            "digest": digest(data),
            "size": len(data),
        }

    def join(self, other):
        """Becomes a multi-platform image."""
        self.blobs |= other.blobs
        entries = [each.top | {"platform": each.platform} for each in (other, self)]
        self.top = self.add(
            json.dumps({"schemaVersion": 2, "manifests": entries}).encode(), "index.v1+json"
        )
        return self

    def files(self):
        entry = self.top | {"annotations": {"org.opencontainers.image.ref.name": "v1"}}
        return {f"blobs/{name.replace(':', '/')}": data for name, data in self.blobs.items()} | {
            "index.json": json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode(),
            "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
        }

    def saved(self):
        """As `docker save` wrote it before version 25."""
        names = [f"{n:064}/layer.tar" for n in range(len(self.plain))]
        config = digest(self.config)[7:] + ".json"
        entry = {"Config": config, "RepoTags": ["lab/app:v1"], "Layers": names}
        rest = {config: self.config, "manifest.json": json.dumps([entry]).encode()}
        return tar(dict(zip(names, self.plain, strict=True)) | rest)


def sif(folder, path, compression="gzip", more=()):
    root = path.with_suffix(".squashfs")
    subprocess.run(
        ["mksquashfs", folder, root, "-quiet", "-noappend", "-comp", compression, *more],
        check=True,
        capture_output=True,
    )
    size = root.stat().st_size
    header = struct.pack(
        "<32s10s3s3s16s8q", b"", b"SIF_MAGIC", b"01", b"02", b"", 0, 0, 0, 1, 4096, 585, 8192, size
    )
    descriptor = struct.pack(
        "<i?3I7q128s2i", 0x4004, True, 1, 0, 0, 8192, size, size, 0, 0, 0, 0, b"", 1, 2
    )
    path.write_bytes(header.ljust(4096, b"\0") + descriptor.ljust(4096, b"\0") + root.read_bytes())
    return path


class Registry(http.server.ThreadingHTTPServer):
    """Asks for a token, and redirects each blob to a store that must get no login."""

    LOGIN = "Basic " + base64.b64encode(b"ada:s3cret").decode()

    def __init__(self, image):
        super().__init__(("127.0.0.1", 0), Handler)
        self.image = image
        self.requests = []
        self.faults = []  # for the next layers that are asked for: "cut", or a status
        self.host = f"127.0.0.1:{self.server_port}"
        self.store = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.store.registry = self.registry = self
        for server in (self, self.store):
            server.handle_error = lambda *_: None
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        for server in (self, self.store):
            server.shutdown()
            server.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        registry = self.server.registry
        login, name = self.headers["Authorization"], self.path.rpartition("/")[2]
        if self.server is registry.store:
            return self.answer(400) if login else self.send_blob(registry, name)
        if self.path.startswith("/token?"):
            is_right = login == registry.LOGIN and "scope=repository:lab/app:pull" in self.path
            return self.answer(200, b'{"token": "t0ken"}') if is_right else self.answer(401)
        if login != "Bearer t0ken":
            return self.answer(
                401, WWW_Authenticate=f'Bearer realm="http://{registry.host}/token",service="here"'
            )
        if "/blobs/" in self.path:
            return self.answer(
                307, Location=f"http://127.0.0.1:{registry.store.server_port}/{name}"
            )
        body = registry.image.blobs.get(registry.image.top["digest"] if name == "v1" else name)
        return self.answer(200, body) if body else self.answer(404)

    def send_blob(self, registry, name):
        data = registry.image.blobs.get(name)
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        registry.requests.append((name, start))
        is_layer = any(each["digest"] == name for each in registry.image.layers)
        fault = registry.faults.pop(0) if is_layer and registry.faults else None
        if data is None or isinstance(fault, int):
            return self.answer(fault or 404)
        sent = (len(data) - start) // 2 if fault == "cut" else None
        return self.answer(
            206, data[start:], sent, Content_Range=f"bytes {start}-{len(data) - 1}/{len(data)}"
        )
