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
import urllib.parse
from pathlib import Path

from servers import range_asked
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


def digest(data, algorithm="sha256"):
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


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
    def __init__(
        self, *layers, env=(), entry=None, cpu="amd64", compression="+gzip", algorithm="sha256"
    ):
        self.algorithm = algorithm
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
        self.blobs[digest(data, self.algorithm)] = data
        return {
            "mediaType": "application/vnd.oci.image." + kind,
            "digest": digest(data, self.algorithm),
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

    def __init__(self, image, tls=None, store_tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.image = image
        self.requests = []
        self.faults = []  # for the next layers that are asked for: "cut", a status or None
        self.host = f"127.0.0.1:{self.server_port}"
        self.origin = f"http{'s' if tls else ''}://{self.host}"
        self.challenges = [f'Bearer realm="{self.origin}/token",service="here"']
        self.token_answer = {"token": "t0ken"}
        self.token_requests = []  # the fields of each
        self.refusals = {}  # the status and the body, by the last part of a path
        self.paths = []
        self.clients = set()
        self.store = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.store.registry = self.registry = self
        for server, context in ((self, tls), (self.store, store_tls or tls)):
            if context:
                server.socket = context.wrap_socket(server.socket, server_side=True)
            server.handle_error = lambda *_: None
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        for server in (self, self.store):
            server.shutdown()
            server.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        self.close_connection = sent is not None
        for name, values in (headers | {"Content_Length": len(body)}).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def send_token(self, query, has_login):
        registry, fields = self.server.registry, urllib.parse.parse_qs(query)
        registry.token_requests.append(fields)
        has_scope = any(each.endswith("/app:pull") for each in fields.get("scope", []))
        if not has_scope or not (has_login or fields.get("refresh_token") == ["r3fresh+/="]):
            return self.answer(401, b'{"details": "incorrect username or password"}')
        return self.answer(200, json.dumps(registry.token_answer).encode())

    def do_POST(self):
        self.send_token(self.rfile.read(int(self.headers["Content-Length"])).decode(), False)

    def do_GET(self):
        registry = self.server.registry
        registry.paths.append(self.path)
        registry.clients.add(self.client_address)
        login, name = self.headers["Authorization"], self.path.rpartition("/")[2]
        if self.server is registry.store:
            return self.answer(400) if login else self.send_blob(registry, name)
        if self.path.startswith("/token?"):
            return self.send_token(self.path.partition("?")[2], login == registry.LOGIN)
        if login != "Bearer t0ken":
            return self.answer(401, WWW_Authenticate=registry.challenges)
        if name in registry.refusals:
            return self.answer(*registry.refusals[name])
        if "/blobs/" in self.path:
            store = f"{registry.origin.rpartition(':')[0]}:{registry.store.server_port}"
            return self.answer(307, Location=f"{store}/{name}")
        body = registry.image.blobs.get(registry.image.top["digest"] if name == "v1" else name)
        return self.answer(200, body) if body else self.answer(404)

    def send_blob(self, registry, name):
        data = registry.image.blobs.get(name)
        start, end = range_asked(self.headers, len(data or b""))
        registry.requests.append((name, start))
        is_layer = any(each["digest"] == name for each in registry.image.layers)
        fault = registry.faults.pop(0) if is_layer and registry.faults else None
        if data is None or isinstance(fault, int):
            return self.answer(fault or 404)
        sent = (end - start) // 2 if fault == "cut" else None
        return self.answer(
            206, data[start:end], sent, Content_Range=f"bytes {start}-{end - 1}/{len(data)}"
        )
