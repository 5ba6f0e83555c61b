"""Container images. test_images.py and test_registry.py have those that need tools or a server."""

import gzip
import json
import struct
import tarfile

from images import Image

from over_limit import case


def checked(subject):
    return ["check", subject, "--gpu", "a100", "--driver", "580"]


def as_layout(folder, image):
    for name, data in image.files().items():
        (folder / "image" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "image" / name).write_bytes(data)
    return checked("image")


def with_manifest(folder, image, **fields):
    manifest = json.loads(image.blobs[image.top["digest"]]) | fields
    image.top = image.add(json.dumps(manifest).encode(), "manifest.v1+json")
    return as_layout(folder, image)


def with_repeated_member(folder, name, members, layers):
    image = Image(*[{}] * layers)
    plain = tarfile.TarInfo(name).tobuf(tarfile.GNU_FORMAT) * members + bytes(1024)
    layer = image.add(gzip.compress(plain, 1), "layer.v1.tar+gzip")
    return with_manifest(folder, image, layers=[layer] * layers)


@case("image: too large: it has over 500 layers")
def layers(folder):
    return as_layout(folder, Image(*[{}] * 501))


@case("image: too large: the image has over 2,000,000 members", is_large=True)
def members(folder):
    return with_repeated_member(folder, "a.h", 50_000, 41)


@case("image: too large: the names of the image's members take over 256 MiB", is_large=True)
def names(folder):
    return with_repeated_member(folder, "a" * 4000, 5000, 14)


@case("image: layer 1 of 1: too large: a member lies over 128 folders deep")
def depth_of_member(folder):
    return as_layout(folder, Image({"a/" * 128 + "b": b""}))


@case("image: too large: its manifest or configuration is over 8 MiB")
def size_of_manifest(folder):
    return with_manifest(folder, Image({}), more="a" * (8 << 20))


@case("image: too large: its JSON is nested too deeply, over 64 levels")
def nesting_of_manifest(folder):
    return with_manifest(folder, Image({}), more=json.loads("[" * 64 + "]" * 64))


@case("image: too large: over 8 indexes lead to each other")
def indexes(folder):
    image = Image({})
    for _ in range(8):
        image.top = image.add(json.dumps({"manifests": [image.top]}).encode(), "index.v1+json")
    return as_layout(folder, image)


@case("image: too large: one of its variables, or its working folder, is over 128 KiB")
def variable(folder):
    return as_layout(folder, Image({}, env=["PATH=" + "/a:" * 44_000]))


@case("image: too large: the words of its command, times the folders on its PATH", is_large=True)
def command(folder):
    words = [f"w{n}" for n in range(1001)]
    return as_layout(folder, Image({}, env=["PATH=" + "/a:" * 1000], entry=words))


@case("image: too large: /etc/ld.so.conf leads to over 2,000 lines and files")
def loader_settings(folder):
    return as_layout(folder, Image({"etc/ld.so.conf": b"include ./ld.so.conf\n" * 1000}))


@case("image: too large: it has over 10,000 Python environments", is_large=True)
def environments(folder):
    return as_layout(folder, Image({f"{n}/a-1.dist-info/METADATA": b"" for n in range(10_001)}))


@case("image: too large: its environments have over 200,000 packages", is_large=True)
def packages(folder):
    site = "lib/python3.11/site-packages"
    files = {f"usr/{site}/p{n}-1.egg-info": b"Name: p%d\nVersion: 1" % n for n in range(2000)}
    for number in range(101):
        files |= {f"{number}/pyvenv.cfg": b"home = /usr/bin", f"{number}/{site}": None}
    return as_layout(folder, Image(files))


@case("app.sif: too large: its table of contents has over 4,096 entries")
def sif_table(folder):
    header = struct.pack("<32s56sq", b"", b"SIF_MAGIC", 4097)
    (folder / "app.sif").write_bytes(header.ljust(4096, b"\0"))
    return checked("app.sif")
