"""Times the refusal of each input past a limit, and how time and memory grow with the input."""

import argparse
import importlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import peak_mib, seconds
from growth_environment import write_environment
from growth_library import write_library, write_wheel
from growth_texts import write_log, write_project

LONGEST_REFUSAL = 5
SCALE = 10


def time_refusals(kernfit: Path) -> bool:
    os.environ["KERNFIT"] = str(kernfit.resolve())
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/cli"))
    over_limit = importlib.import_module("over_limit")
    all_met = True
    for case in over_limit.all_cases():
        with tempfile.TemporaryDirectory() as folder:
            arguments = case.build(Path(folder))
            start = time.perf_counter()
            run = over_limit.run_capped(arguments, Path(folder))
            took = time.perf_counter() - start
        met = took <= LONGEST_REFUSAL and run.returncode == case.exit_code
        print(f"{case.name:<60}{took:>6.2f} s  {'met' if met else 'NOT met'}", flush=True)
        all_met &= met
    return all_met


def measure(kernfit: Path, write: Callable[[Path, int], list[str]], scale: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(kernfit), *write(Path(folder), scale)]
        peak = peak_mib(command)
        return [statistics.median(seconds([command], None) for _ in range(5)), peak]


def time_growth(kernfit: Path) -> bool:
    all_met = True
    for write in (write_library, write_wheel, write_environment, write_log, write_project):
        usual, large = measure(kernfit, write, 1), measure(kernfit, write, SCALE)
        met = all(after <= SCALE * before for before, after in zip(usual, large, strict=True))
        print(
            f"{write.__name__.removeprefix('write_'):<12}"
            + "".join(f"{took * 1000:>7.0f} ms{peak:>5.0f} MiB" for took, peak in (usual, large))
            + f"{large[0] / usual[0]:>6.1f}x{large[1] / usual[1]:>6.1f}x"
            + f"  {'met' if met else 'NOT met'}",
            flush=True,
        )
        all_met &= met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernfit", type=Path)
    kernfit = parser.parse_args().kernfit
    return 0 if all([time_refusals(kernfit), time_growth(kernfit)]) else 1


if __name__ == "__main__":
    sys.exit(main())
