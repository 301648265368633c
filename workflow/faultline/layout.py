"""Where a run keeps its files. Names of audits cannot start with `_`, so these never clash."""

from dataclasses import dataclass

ANONYMOUS_REPORT = "report-anonymous.html"


@dataclass(frozen=True)
class Layout:
    results: str

    @property
    def cache(self) -> str:
        return f"{self.results}/_cache"

    @property
    def logs(self) -> str:
        return f"{self.results}/_logs"

    @property
    def demo(self) -> str:
        return f"{self.results}/_demo"

    @property
    def demo_table(self) -> str:
        return f"{self.demo}/digits.csv"

    @property
    def cases(self) -> str:
        return f"{self.results}/_data"

    @property
    def downloads(self) -> str:
        return f"{self.results}/_models/hub"

    def built_model(self, model: str) -> str:
        return f"{self.results}/_models/{model}.onnx"

    def report(self, audit: str) -> str:
        return f"{self.results}/{audit}/report.html"

    def anonymous_report(self, audit: str) -> str:
        return f"{self.results}/{audit}/{ANONYMOUS_REPORT}"

    def work(self, audit: str) -> str:
        """The folder of what an audit's jobs hand on."""
        return f"{self.cache}/audits/{audit}"

    def verdicts(self, audit: str) -> str:
        return f"{self.work(audit)}/verdicts.json"
