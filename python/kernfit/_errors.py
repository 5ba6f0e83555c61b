from ._reports import Report


class Error(RuntimeError):
    """kernfit gave no answer: the input is bad, or its program is missing, failed or timed out."""


class PreflightError(RuntimeError):
    """The software will not run here. The message is the diagnosis; `report` holds its parts."""

    def __init__(self, report: Report) -> None:
        # Unpickling calls the class with these arguments.
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return self.report.text.rstrip()
