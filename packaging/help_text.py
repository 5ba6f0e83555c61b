"""Reads the commands and options out of the program's own --help."""

import re
from pathlib import Path
from typing import Dict, List, NamedTuple, Tuple

from project import PackagingError, output_of

Row = Tuple[str, str]
# CLI11 starts every description in this column.
_COLUMN = 30


class Argument(NamedTuple):
    """An option, or with no `flags` a positional argument."""

    flags: List[str]
    # Such as FILE. Empty for an option that takes no value.
    value: str
    choices: List[str]
    is_path: bool
    description: str


class Command(NamedTuple):
    name: str
    description: str
    usage: str
    positionals: List[Argument]
    options: List[Argument]
    footer: str


class Help(NamedTuple):
    main: Command
    commands: List[Command]
    causes: List[Row]


def _split(text: str) -> Tuple[Dict[str, List[Row]], List[str]]:
    """The rows below each heading, and the lines outside them."""
    sections: Dict[str, List[Row]] = {}
    prose = []
    rows = None
    for line in filter(str.strip, text.splitlines()):
        if re.fullmatch(r"\w+:", line):
            rows = sections.setdefault(line[:-1].lower(), [])
        elif rows is None or not line.startswith(" "):
            rows = None
            prose.append(line.strip())
        elif not line[:_COLUMN].strip():
            rows[-1] = rows[-1][0], f"{rows[-1][1]} {line.strip()}".strip()
        elif line[_COLUMN - 1 : _COLUMN] == " " and _is_described(line):
            rows.append((line[:_COLUMN].strip(), line[_COLUMN:].strip()))
        else:
            rows.append((line.strip(), ""))
    return sections, prose


def _is_described(line: str) -> bool:
    """A long term may have a blank just before the column, too."""
    return not re.fullmatch(r"(\.\.\.|REQUIRED|Excludes:|Needs:|--\S+|\[\S*\]| )*", line[_COLUMN:])


def _argument(term: str, description: str) -> Argument:
    term = re.split(" Excludes:| Needs:", term)[0]
    flags = re.findall(r"(?:^|[, ])(--?[a-zA-Z][\w-]*)", term)
    words = (term.partition(flags[-1])[2] if flags else term).split()
    value = re.split(r":|=(?=\d)", words[0])[0] if words else ""
    listed = re.search(r"\{(.*)\}", term)
    choices = listed.group(1).split(",") if listed and value else []
    default = re.search(r"(?:=| \[)(\d+)", term)
    if default:
        description += f"; by default {default.group(1)}"
    is_path = bool({"PATH", "FILE", "DIR"} & set(words))
    return Argument(flags, value, choices, is_path, description)


def _ask(program: Path, *arguments: str) -> str:
    text = output_of(program, *arguments)
    if not text:
        raise PackagingError(f"{program} {' '.join(arguments)} failed")
    return text


def _command(name: str, text: str) -> Command:
    sections, prose = _split(text)
    usage = next((i for i, line in enumerate(prose) if "[OPTIONS]" in line), None)
    if usage is None or "options" not in sections:
        raise PackagingError(f"the help of kernfit {name} is not laid out as expected")
    return Command(
        name,
        " ".join(prose[:usage]),
        prose[usage][prose[usage].index("[OPTIONS]") :],
        [_argument(*row) for row in sections.get("positionals", [])],
        [_argument(*row) for row in sections["options"]],
        " ".join(prose[usage + 1 :]),
    )


def read_help(program: Path) -> Help:
    text = _ask(program, "--help")
    names = [name for name, _ in _split(text)[0]["subcommands"]]
    listing = _ask(program, "help") if "help" in names else ""
    return Help(
        _command("", text),
        [_command(name, _ask(program, name, "--help")) for name in names],
        re.findall(r"^  ([a-z][a-z0-9-]*) *(.*)$", listing, re.MULTILINE),
    )
