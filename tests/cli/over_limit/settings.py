"""kernfit.toml, and the inventories of clusters."""

import json

from stand_ins import write
from support import BIN

from over_limit import case

SUBJECT = BIN / "sm80.cubin"


def with_gate(folder, text):
    write(folder / "kernfit.toml", text)
    return ["check", SUBJECT]


def with_inventory(folder, text):
    return ["check", SUBJECT, "--targets", write(folder / "nodes", text).name]


def kubernetes_node(name="a", product="Tesla-T4", **more):
    return json.dumps(
        {"metadata": {"name": name, "labels": {"nvidia.com/gpu.product": product}}} | more
    )


@case("kernfit.toml: too large: it is over 1 MiB")
def size_of_gate(folder):
    return with_gate(folder, "#" * (1 << 20) + "\n")


@case("kernfit.toml: too large: it is nested too deeply, with a key of over 32 parts")
def key_of_gate(folder):
    return with_gate(folder, "[" + "a." * 400_000 + "a]")


@case("kernfit.toml:1: .*nested")
def nesting_of_gate(folder):
    return with_gate(folder, "gpus = " + "[" * 400_000)


@case("kernfit.toml:1: too large: its lists have over 2,000 entries")
def entries_of_gate(folder):
    return with_gate(folder, f"gpus = {['t4'] * 2001}")


@case("kernfit.toml:1: too large: a GPU's name is over 256 bytes")
def name_of_gpu(folder):
    return with_gate(folder, f"gpus = ['{'a' * 257}']")


@case("nodes: too large: it is over 512 MiB", is_large=True)
def size_of_inventory(folder):
    arguments = with_inventory(folder, "NodeName=a ")
    with (folder / "nodes").open("ab") as file:
        file.truncate((512 << 20) + 1)
    return arguments


@case("nodes: too large: its JSON is nested too deeply, over 64 levels")
def nesting_of_inventory(folder):
    return with_inventory(folder, '{"items":[' * 100_000 + "]}" * 100_000)


@case("nodes: too large: a JSON document has over 500,000 values")
def values_of_node(folder):
    return with_inventory(folder, kubernetes_node(more=[0] * 500_000))


@case("nodes: too large: a JSON document is over 32 MiB")
def size_of_node(folder):
    return with_inventory(folder, kubernetes_node(more="a" * (32 << 20)))


@case("nodes: too large: it has over 200,000 nodes", is_large=True)
def nodes(folder):
    return with_inventory(folder, "".join(f"NodeName=n{n} Gres=gpu:t4:1\n" for n in range(200_001)))


@case("nodes: too large: it has over 1,000 kinds of node")
def kinds_of_node(folder):
    items = ",".join(kubernetes_node(product=f"board-{n}") for n in range(1001))
    return with_inventory(folder, f"[{items}]")


@case("nodes: too large: a node's name is over 256 bytes")
def name_of_node(folder):
    return with_inventory(folder, kubernetes_node("a" * 257))


@case("nodes: too large: a node's field is over 16 KiB")
def field_of_node(folder):
    return with_inventory(folder, "NodeName=a Gres=" + "gpu," * 4097)


@case("nodes: too large: a host's findings are over 64 KiB")
def findings_of_host(folder):
    return with_inventory(folder, json.dumps({"targets": [], "findings": ["a" * (64 << 10)]}))


@case("nodes: too large: its types and features take over 25,000 searches", is_large=True)
def features(folder):
    lines = (f"NodeName=n{n} Gres=gpu:1 Features=rack{n}\n" for n in range(12_500))
    return with_inventory(folder, "".join(lines))
