#!/usr/bin/env python3
"""Add the GPUs in NVIDIA's driver lists to data/gpus.toml.

The table is edited in place and nothing is removed from it, so aliases, brands, first_driver
and the order of rows survive. Devices that only pci.ids names are printed, not added: its
spellings differ from the driver's, and it lists counterfeit and unreleased boards.

After a run, review the diff (brands are guessed from names) and update the versions under
[sources].
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import tomllib

TABLE = Path(__file__).resolve().parent.parent / "data" / "gpus.toml"

CHIPS_BY_CAPABILITY = {
    "2.0": "GF100 GF110",
    "2.1": "GF104 GF106 GF108 GF114 GF116 GF117 GF119",
    "3.0": "GK104 GK106 GK107",
    "3.5": "GK110 GK180 GK208",
    "3.7": "GK210",
    "5.0": "GM107 GM108",
    "5.2": "GM200 GM204 GM206",
    "6.0": "GP100",
    "6.1": "GP102 GP104 GP106 GP107 GP108",
    "7.0": "GV100",
    "7.5": "TU102 TU104 TU106 TU116 TU117",
    "8.0": "GA100",
    "8.6": "GA102 GA103 GA104 GA106 GA107",
    "8.9": "AD102 AD103 AD104 AD106 AD107",
    "9.0": "GH100",
    "10.0": "GB100 GB102",
    "10.3": "GB110",
    "10.7": "GR100",
    "11.0": "GB10B",
    "12.0": "GB202 GB203 GB205 GB206 GB207",
    "12.1": "GB20B",
}
CAPABILITY_OF_CHIP = {
    chip: capability for capability, chips in CHIPS_BY_CAPABILITY.items() for chip in chips.split()
}

# The first match wins; a name that matches none has the brand "nvidia".
BRAND_PATTERNS = [
    ("titan", r"TITAN"),
    ("geforce", r"^GeForce|^CMP |^P10\d"),
    ("quadro", r"Quadro|^Matrox|^N15M-Q"),
    ("tesla", r"^Tesla"),
    ("nvs", r"^NVS"),
    ("grid", r"^GRID"),
    ("nvidiartx", r"^RTX (?!.*Server Edition|6000D)"),
]

# Placeholders and vGPU profiles in NVIDIA's lists.
NOT_A_PRODUCT = re.compile(r"^GeForce GPU$|^Graphics Device$|^GRID [GR]TX ")

# Switches, vGPU profiles, samples, and board or chip codes in pci.ids.
NOT_A_BOARD = re.compile(
    r"Switch|vGPU|USM|Sample|FAKE|Dev ?ID|SKU|Generic|Device|\b(ESI?|INT)\b"
    r"|^(G[FKMPH]|[DNQ])\d\d|^NB1"
)


class Listing(NamedTuple):
    """One name of one PCI device id, according to one source."""

    device: str
    name: str
    source: str


@dataclass(kw_only=True)
class Row:
    """One row of the table, with its keys in the order they are written."""

    name: str
    capability: str
    brand: str
    pci: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    first_driver: str = ""
    platform: str = ""
    source: list[str] = field(default_factory=list)


def read_pci_ids(path: Path) -> dict[str, str]:
    """Map NVIDIA's device ids to descriptions such as "GP102 [GeForce GTX 1080 Ti]"."""
    vendor = re.search(r"^10de .*\n((?:[\t#].*\n)+)", path.read_text("utf-8"), re.MULTILINE)
    if vendor is None:
        sys.exit(f"{path}: no vendor 10de")
    return dict(re.findall(r"^\t([0-9a-f]{4})  (.*)", vendor[1], re.MULTILINE))


def read_supported_gpus(path: Path) -> Iterator[Listing]:
    """Read a driver's supported-gpus.json, from Fermi (legacy branch 390) on."""
    for chip in json.loads(path.read_text("utf-8"))["chips"]:
        branch = chip.get("legacybranch")
        if branch is None or int(branch.split(".")[0]) >= 390:
            yield Listing(chip["devid"].lower().removeprefix("0x"), chip["name"], "driver")


def read_open_modules(path: Path) -> Iterator[Listing]:
    """Read the table of compatible GPUs in the open kernel modules' README.md."""
    rows = re.findall(r"^\| (.*?) +\| ([0-9A-F]{4})\b", path.read_text("utf-8"), re.MULTILINE)
    if not rows:
        sys.exit(f"{path}: no table of GPUs")
    for name, device in rows:
        yield Listing(device.lower(), name, "open")


def capability_of(description: str) -> str | None:
    """Return the capability of the chip that starts a pci.ids description."""
    return CAPABILITY_OF_CHIP.get(description[:5])


def brand_of(name: str) -> str:
    """Guess a brand from a product name."""
    return next(
        (brand for brand, pattern in BRAND_PATTERNS if re.search(pattern, name)),
        "nvidia",
    )


def fold(name: str) -> str:
    """Drop case and spaces, which NVIDIA varies between boards ("3050 Ti", "3050Ti")."""
    return name.lower().replace(" ", "")


def is_fermi(row: Row) -> bool:
    """Tell whether a row predates Kepler."""
    return row.capability.startswith("2.")


def merge(rows: list[Row], listings: list[Listing], pci_ids: dict[str, str]) -> list[Row]:
    """Return the rows with the listings added, ordered by capability."""
    known = {device: row.capability for row in rows for device in row.pci}
    merged = {(fold(row.name), row.capability): row for row in rows}
    for device, listed_name, source in listings:
        name = listed_name.removeprefix("NVIDIA ").strip()
        if NOT_A_PRODUCT.search(name):
            continue
        capability = known.get(device) or capability_of(pci_ids.get(device, ""))
        if capability is None:
            print(f"unknown chip, skipped: {device} {name}")
            continue
        new_row = Row(name=name, capability=capability, brand=brand_of(name))
        row = merged.setdefault((fold(name), capability), new_row)
        row.pci = sorted({*row.pci, device})
        row.source = sorted({*row.source, source})

    later_names = {row.name for row in merged.values() if not is_fermi(row)}
    kept = [row for row in merged.values() if not is_fermi(row) or row.name in later_names]
    return sorted(kept, key=lambda row: [int(part) for part in row.capability.split(".")])


def boards_missing_from(rows: list[Row], pci_ids: dict[str, str]) -> Iterator[str]:
    """Yield the boards from Kepler on that pci.ids names and the rows lack."""
    known = {device for row in rows for device in row.pci}
    for device, description in pci_ids.items():
        board = re.fullmatch(r"(?:G[KMPVAHBR]|TU|AD)\d(?!.*Audio).*\[(.*)\]", description)
        if board and device not in known and not NOT_A_BOARD.search(board[1]):
            yield f"{device} {description}"


def format_row(row: Row) -> str:
    """Write a row as a TOML inline table; JSON's strings and arrays are valid TOML."""
    pairs = (f"{key} = {json.dumps(value)}" for key, value in asdict(row).items() if value)
    return f"  {{ {', '.join(pairs)} }},\n"


def main() -> None:
    """Update the table from the files named on the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pci_ids", type=Path, help="pci.ids from pciutils/pciids")
    parser.add_argument(
        "lists",
        type=Path,
        nargs="+",
        help="a driver's supported-gpus.json, or README.md from NVIDIA/open-gpu-kernel-modules",
    )
    parser.add_argument("--table", type=Path, default=TABLE, help="default: data/gpus.toml")
    args = parser.parse_args()

    pci_ids = read_pci_ids(args.pci_ids)
    listings: list[Listing] = []
    for path in args.lists:
        listings += read_supported_gpus(path) if path.suffix == ".json" else read_open_modules(path)

    text = args.table.read_text("utf-8")
    rows = merge([Row(**row) for row in tomllib.loads(text)["gpu"]], listings, pci_ids)
    start = text.index("\ngpu = [\n") + len("\ngpu = [\n")
    end = text.index("\n]\n", start - 1) + 1
    args.table.write_text(text[:start] + "".join(map(format_row, rows)) + text[end:], "utf-8")

    for board in boards_missing_from(rows, pci_ids):
        print(f"only in pci.ids: {board}")
    print(f"{len(rows)} rows, {len({device for row in rows for device in row.pci})} ids")


if __name__ == "__main__":
    main()
