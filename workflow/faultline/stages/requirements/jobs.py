from faultline.core.config.verdicts import Requirement
from faultline.core.tables import TableFile
from faultline.stages.requirements.verdicts import judge, with_drawn_labels


def judge_requirements(
    requirements: list[tuple[Requirement, list[str]]],
    performance: TableFile,
    classes: TableFile,
    drawn: list[TableFile],
    table: TableFile,
) -> None:
    """`drawn` has the measures from `labelling`, if that runs."""
    measured = performance.read(), classes.read()
    for one in drawn:
        measured = with_drawn_labels(*measured, one.read())
    table.write(judge(requirements, *measured), digits=10)
