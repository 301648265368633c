from faultline.auditing.tables import TableFile
from faultline.config.verdicts import Requirement
from faultline.stages.requirements.verdicts import judge


def judge_requirements(
    requirements: list[tuple[Requirement, list[str]]],
    performance: TableFile,
    classes: TableFile,
    drawn: list[TableFile],
    table: TableFile,
) -> None:
    """`drawn` has the measures from `labelling`, if that runs."""
    weighted = drawn[0].read() if drawn else None
    table.write(judge(requirements, performance.read(), classes.read(), weighted), digits=10)
