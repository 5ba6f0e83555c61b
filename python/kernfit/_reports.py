"""Typed views of the program's JSON. Each keeps the whole object in `data`."""

from typing import Any, Dict, List, Optional

Json = Dict[str, Any]


class Finding:
    """One fault with its fixes, or a note if its verdict is "runs"."""

    def __init__(self, data: Json) -> None:
        self.data = data
        self.cause: str = data["cause"]
        self.verdict: str = data["verdict"]
        self.component: str = data["component"]
        self.where: str = data["where"]
        self.summary: str = data["summary"]
        self.evidence: List[str] = data["evidence"]
        self.fixes: List[str] = data["fixes"]

    def __repr__(self) -> str:
        return f"<Finding {self.cause}: {self.summary}>"


class Result:
    """The verdict for one GPU."""

    def __init__(self, data: Json) -> None:
        self.data = data
        self.gpu: Optional[str] = data["target"]["gpu"]
        self.capability: Optional[str] = data["target"]["capability"]
        self.verdict: str = data["verdict"]
        self.findings: List[Finding] = [Finding(each) for each in data["findings"]]

    def __repr__(self) -> str:
        return f"<Result {self.verdict} on {self.gpu or self.capability or 'this machine'}>"


class Report:
    """What `kernfit check` says. `verdict` is the worst of `results`."""

    def __init__(self, data: Json, text: str) -> None:
        self.data = data
        self.text = text
        self.verdict: str = data["verdict"]
        self.results: List[Result] = [Result(each) for each in data["results"]]
        self.findings: List[Finding] = [Finding(each) for each in data.get("findings", [])]
        for result in self.results:
            self.findings += result.findings

    @property
    def ok(self) -> bool:
        """False for "fails" and "partial", and also for "unknown"."""
        return self.verdict in ("runs", "jit", "no-gpu-code")

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Report {self.verdict}>"


class Explanation:
    """What `kernfit explain` says. `findings` has the likeliest cause first."""

    def __init__(self, data: Json, text: str) -> None:
        self.data = data
        self.text = text
        self.certain: bool = data["certain"]
        self.findings: List[Finding] = [Finding(each) for each in data["findings"]]
        self.cause: Optional[str] = self.findings[0].cause if self.findings else None

    def __bool__(self) -> bool:
        return self.cause is not None

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Explanation {self.cause}>"
