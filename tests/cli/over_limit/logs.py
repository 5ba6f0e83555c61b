"""Logs and notebooks."""

import gzip

from over_limit import case

NOTEBOOK = b'{"cells": [{"cell_type": "code", "outputs": '
MEBIBYTE = 1 << 20


def explain(folder, name, content):
    (folder / name).write_bytes(content)
    return ["explain", name]


def packed(piece, count):
    return gzip.compress(piece * (MEBIBYTE // len(piece))) * count


@case("log.gz: it unpacks to more than 1 GiB and 100 times its size", is_large=True)
def gzip_bomb(folder):
    return explain(folder, "log.gz", packed(b"a", 1025))


@case("/dev/zero: a device that has given more than 64 MiB", is_large=True)
def endless_device(_):
    return ["explain", "/dev/zero"]


@case("a.ipynb: a notebook that is nested more than 64 levels deep")
def notebook_nesting(folder):
    return explain(folder, "a.ipynb", NOTEBOOK + b"[" * 62)


@case("a.gz: a notebook with a value of more than 64 MiB", is_large=True)
def notebook_value(folder):
    return explain(folder, "a.gz", gzip.compress(NOTEBOOK + b'"') + packed(b"a", 66))
