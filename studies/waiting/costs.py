"""What each piece of work reports, and the command that all of them time."""

from dataclasses import dataclass

from studies.common.timing import FAULTLINE

CORES = 2
RUN = (*FAULTLINE, "run", "faultline.yaml", "--cores", CORES)


@dataclass(frozen=True)
class Cost:
    work: str
    beside: str
    unit: str
    ours: float
    peer: float
    goal: float | None = None  # the largest ratio wanted

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    def __str__(self) -> str:
        sentence = (
            f"{self.work}: {self.ours:,.2f} {self.unit}, which is {self.ratio:.2f} times the "
            f"{self.peer:,.2f} of {self.beside}."
        )
        if self.goal is None:
            return sentence
        outcome = "meets" if self.ratio <= self.goal else "misses"
        return f"{sentence} That {outcome} the goal of {self.goal:g}."
