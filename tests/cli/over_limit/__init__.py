"""Inputs just past each limit of docs/reference/limits.md. `make test` checks the refusals,
and `make bench` times them."""

import importlib
import os
import pkgutil
import resource
from collections.abc import Callable
from dataclasses import dataclass

from support import kernfit

MEMORY_CAP = 1 << 30
CASES = []


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable
    message: str
    exit_code: int
    is_large: bool


def case(message, exit_code=2, is_large=False):
    """Marks a function that writes its input into a folder, and gives kernfit's arguments.

    `message` is a pattern for the refusal. Exit code 3 is for a file within the subject. A large
    case takes long to write, or to read under the sanitizers, which skip it.
    """

    def register(build):
        area = build.__module__.rpartition(".")[2]
        CASES.append(Case(f"{area}_{build.__name__}", build, message, exit_code, is_large))
        return build

    return register


def all_cases():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return CASES


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def run_capped(arguments, folder):
    # ASan reserves terabytes of addresses.
    cap = None if os.environ.get("SANITIZED") == "1" else cap_memory
    return kernfit(*arguments, cwd=folder, env={"HOME": str(folder)}, preexec_fn=cap)
