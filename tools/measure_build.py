"""Refreshes the catalogue's row for a wheel with what kernfit reads in it."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"


def ask(kernfit: Path, command: str, wheel: Path) -> Any:
    run = subprocess.run([kernfit, command, "--json", wheel], capture_output=True, check=False)
    if not run.stdout:
        raise SystemExit(run.stderr.decode())
    return json.loads(run.stdout)


def measure(kernfit: Path, wheel: Path) -> list[str]:
    """The architectures that the wheel works on, of those that its largest library has code for.

    That library also holds code from NVIDIA's, for GPUs that the package as a whole lacks.
    """
    files = ask(kernfit, "inspect", wheel)["files"]
    own = [file for file in files if not re.search(r"/lib(cu|nv|nccl)[^/]*$", file["path"])]
    largest = max(own, key=lambda file: sum(image["count"] for image in file["images"]))
    held = {image["arch"] for image in largest["images"]}
    served: dict[int, str] = {}
    for result in ask(kernfit, "matrix", wheel)["results"]:
        about_code = [
            finding["verdict"]
            for finding in result["findings"]
            if finding["cause"] in ("no-code-for-gpu", "jit-compile")
            and finding["basis"] == "measured"
            and finding["where"] == largest["path"]
        ]
        number = int(result["target"]["capability"].replace(".", ""))
        served[number] = (about_code or ["runs"])[0]  # the worst comes first

    def holds(number: int) -> bool:
        return bool(held & {f"sm_{number}", f"sm_{number}a", f"sm_{number}f"})

    archs = [f"sm_{n}" for n, verdict in served.items() if verdict == "runs" and holds(n)]
    ptx = [n for n in served if held & {f"compute_{n}", f"compute_{n}a"}]
    compiled = {
        max((each for each in ptx if each <= number), default=0)
        for number, verdict in served.items()
        if verdict == "jit"
    }
    # Where only PTX for that one capability was built, later GPUs have nothing.
    later_fail = {n for n in ptx if all(v != "jit" for m, v in served.items() if m > n)}
    return archs + [
        f"compute_{n}a" if n in later_fail and f"compute_{n}a" in held else f"compute_{n}"
        for n in sorted(compiled - {0})
    ]


def refresh(wheel: Path, archs: list[str]) -> str:
    """Rewrites the row, and gives its former architectures."""
    name, version = wheel.name.split("-")[:2]
    version, _, variant = version.partition("+")
    lead = f'{{ package = "{name.replace("_", "-")}", version = "{version}",'
    kind = f'variant = "{variant}"' if variant else "default = true"
    is_arm = "aarch64" in wheel.name
    for table in DATA.glob("builds_*.toml"):
        text = table.read_text()
        for row in text.splitlines():
            if lead not in row or kind not in row or ("linux/arm64" in row) != is_arm:
                continue
            former = re.search(r"archs = (\[.*?\]), ", row)
            fresh = re.sub(r'archs = \[.*?\], |measured = true, |"measured", ', "", row)
            fresh = fresh.replace(
                "source = [",
                f'archs = {json.dumps(archs)}, measured = true, source = ["measured", ',
            )
            table.write_text(text.replace(row, fresh.replace(', "measured"]', "]")))
            return former[1] if former else "unknown"
    raise SystemExit(f"{wheel.name}: the catalogue has no such row; add one first")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernfit", type=Path)
    parser.add_argument("wheels", type=Path, nargs="+")
    options = parser.parse_args()
    for wheel in options.wheels:
        archs = measure(options.kernfit, wheel)
        if not archs:
            raise SystemExit(f"{wheel.name}: it has no GPU code")
        print(f"{wheel.name}: {json.dumps(archs)}, was {refresh(wheel, archs)}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
