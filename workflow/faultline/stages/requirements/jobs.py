from faultline.core.config.verdicts import Requirement
from faultline.core.tables import TableFile
from faultline.stages.requirements.verdicts import judge


def judge_requirements(
    requirements: list[tuple[Requirement, list[str]]],
    performance: TableFile,
    classes: TableFile,
    table: TableFile,
) -> None:
    table.write(judge(requirements, performance.read(), classes.read()), digits=10)
