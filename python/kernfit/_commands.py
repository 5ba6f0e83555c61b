"""The functions of the API. They turn arguments into options, and judge nothing themselves."""

import logging
import os
from typing import Iterable, List, Optional, Sequence, Union

from ._errors import PreflightError
from ._program import EXIT_FAILS, ask, this_python
from ._reports import Explanation, Report

Subject = Union[str, "os.PathLike[str]"]
Subjects = Union[Subject, Iterable[Subject], None]
Names = Union[str, Iterable[str], None]


def _word(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def _options(**values: object) -> List[str]:
    words = []
    for name, value in values.items():
        if value is None:
            continue
        several = value if isinstance(value, Iterable) else [value]
        for each in [value] if isinstance(value, (str, bytes)) else several:
            words += ["--" + name, _word(each)]
    return words


def _subjects(subjects: Sequence[Subject]) -> List[str]:
    return ["--", *map(os.fsdecode, subjects)] if subjects else ["--python", this_python()]


def check(
    *subjects: Subject,
    gpu: Names = None,
    driver: Optional[str] = None,
    platform: Optional[str] = None,
    only: Optional[str] = None,
    targets: Subjects = None,
    config: Optional[Subject] = None,
    options: Sequence[str] = (),
    timeout: Optional[float] = None,
) -> Report:
    """Will the subjects run? By default they are this interpreter's environment.

    The keywords are the options of `kernfit check`, and `options` takes the words of any others.
    A bad verdict is returned like a good one. Raises Error if there is no verdict.
    """
    if isinstance(options, str):
        raise TypeError('options is a list of words, such as ["--extra", "gpu"]')
    named = _options(
        gpu=gpu, driver=driver, platform=platform, only=only, targets=targets, config=config
    )
    answer = ask("check", [*named, *options, *_subjects(subjects)], timeout)
    return Report(answer.data, answer.text)


def explain(
    text: Union[str, bytes],
    *,
    subjects: Subjects = None,
    here: bool = False,
    gpu: Names = None,
    driver: Optional[str] = None,
    timeout: Optional[float] = None,
) -> Explanation:
    """Why did it crash? `text` is the log itself, not a file's name.

    `subjects` are what failed, and `here` says that the log came from this machine.
    Raises Error for a bad argument, but not for a log without a known error.
    """
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"explain takes the text of a log, not a {type(text).__name__}")
    log = text.encode(errors="replace") if isinstance(text, str) else text
    named = _options(gpu=gpu, driver=driver, **{"in": subjects}) + (["--here"] if here else [])
    answer = ask("explain", named, timeout, log)
    return Explanation(answer.data, answer.text)


def preflight(
    *subjects: Subject,
    only: Optional[str] = None,
    require_gpu: bool = True,
    timeout: Optional[float] = 60,
) -> Optional[Report]:
    """Raises PreflightError if this interpreter's environment will run on no GPU of this machine.

    With `require_gpu=False`, it lets a machine pass that offers no GPU. Nothing else stops the
    caller: if kernfit cannot answer, it logs a warning and returns None.
    """
    try:
        answer = ask("check", ["--preflight", *_options(only=only), *_subjects(subjects)], timeout)
        report = Report(answer.data, answer.text)
    except Exception as error:
        # Not warnings.warn, which `python -W error` turns into an exception.
        logging.getLogger("kernfit").warning("kernfit.preflight checked nothing: %s", error)
        return None
    if answer.exit_code == EXIT_FAILS and (require_gpu or _offers_gpu(report)):
        raise PreflightError(report)
    return report


def _offers_gpu(report: Report) -> bool:
    is_masked = any(
        each.cause == "gpu-hidden" and each.verdict == "fails" for each in report.findings
    )
    return not is_masked and any(result.gpu or result.capability for result in report.results)
