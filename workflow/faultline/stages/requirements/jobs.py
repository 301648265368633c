"""The job that writes requirements.csv."""

from faultline.auditing.tables import TableFile
from faultline.stages.requirements.plan import ResolvedRequirement
from faultline.stages.requirements.verdicts import check_requirements


def judge_requirements(
    requirements: list[ResolvedRequirement],
    performance: TableFile,
    classes: TableFile,
    labelled_measures: list[TableFile],
    table: TableFile,
) -> None:
    """`labelled_measures` is empty unless the audit has `labelling`."""
    weighted = labelled_measures[0].read() if labelled_measures else None
    checks = check_requirements(requirements, performance.read(), classes.read(), weighted)
    table.write(checks, digits=10)
