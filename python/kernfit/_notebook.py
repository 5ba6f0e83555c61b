"""`%load_ext kernfit`: explains a cell's GPU error, below its traceback."""

import logging
import traceback
from typing import Any

from ._commands import explain
from ._errors import Error, PreflightError
from ._program import this_python

_SECONDS = 30


def _without_source(error: Exception) -> str:
    """The traceback. A cell's own text may quote a message that was never raised."""
    parts = traceback.format_exception(type(error), error, error.__traceback__)
    return "".join(
        part.partition("\n")[0] + "\n" if part.startswith('  File "') else part for part in parts
    )


def _diagnose(error: Exception) -> str:
    log = _without_source(error)
    # Most errors have nothing to do with a GPU. The text alone tells, without waking the driver.
    from_text = explain(log, timeout=_SECONDS)
    if not from_text:
        return ""
    try:
        return (explain(log, subjects=this_python(), here=True, timeout=_SECONDS) or from_text).text
    except Error:
        return from_text.text


def _after_cell(outcome: Any) -> None:
    error = getattr(outcome, "error_in_exec", None)
    # The errors of kernfit explain themselves.
    if not isinstance(error, Exception) or isinstance(error, (Error, PreflightError)):
        return
    try:
        diagnosis = _diagnose(error)
    except Error as fault:
        logging.getLogger("kernfit").warning("kernfit could not look at this error: %s", fault)
        return
    if diagnosis:
        print("\nkernfit: " + diagnosis.rstrip(), flush=True)


def load_ipython_extension(shell: Any) -> None:
    shell.events.register("post_run_cell", _after_cell)


def unload_ipython_extension(shell: Any) -> None:
    shell.events.unregister("post_run_cell", _after_cell)
