"""Writes kernfit(1)."""

import time
from typing import Iterable, List

from help_text import Argument, Command, Help, Row
from project import SUMMARY, timestamp, version

_EXIT_CODES = [
    ("0", "It runs, or the question was answered."),
    ("1", "It fails, wholly or in part."),
    ("2", "Bad usage, or input that cannot be read."),
    ("3", "Unknown: a needed fact is missing."),
]
_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "`": r"\(ga", "'": r"\(aq", '"': r"\(dq"})


def _escape(text: str) -> str:
    # The empty character keeps a leading full stop from starting a request.
    return r"\&" + text.translate(_ESCAPES)


def _term(argument: Argument) -> str:
    flags = ", ".join(rf"\fB{_escape(flag)}\fR" for flag in argument.flags)
    value = "|".join(argument.choices) or argument.value
    return rf"{flags} \fI{_escape(value)}\fR".strip() if value else flags


def _arguments(arguments: Iterable[Argument]) -> List[str]:
    return [f".TP\n{_term(each)}\n{_escape(each.description)}" for each in arguments]


def _rows(rows: Iterable[Row]) -> List[str]:
    return [f".TP\n.B {_escape(term)}\n{_escape(text)}" for term, text in rows]


def _command(command: Command, main: Command) -> List[str]:
    lines = [f".SS kernfit {command.name} {_escape(command.usage)}", _escape(command.description)]
    if command.footer != main.footer:
        lines.append(_escape(command.footer))
    options = [option for option in command.options if "--help" not in option.flags]
    return lines + _arguments(command.positionals + options)


def man_page(stated: Help) -> str:
    main = stated.main
    day = time.strftime("%Y-%m-%d", time.gmtime(timestamp()))
    lines = [f'.TH KERNFIT 1 {day} "kernfit {version()}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", rf"kernfit \- {SUMMARY[0].lower()}{SUMMARY[1:]}"]
    lines += [".SH SYNOPSIS", ".B kernfit", r"[\fICOMMAND\fR] [\fIOPTIONS\fR] [\fISUBJECT\fR...]"]
    lines += [".SH DESCRIPTION", _escape(main.description), _escape(main.footer)]
    lines += [".SH OPTIONS", *_arguments(main.options), ".SH COMMANDS"]
    for command in stated.commands:
        lines += _command(command, main)
    if stated.causes:
        lines += [".SH CAUSES", *_rows(stated.causes)]
    lines += [".SH EXIT STATUS", *_rows(_EXIT_CODES)]
    lines += [".PP", ".B kernfit run", "ends as its command did."]
    return "\n".join(lines) + "\n"
