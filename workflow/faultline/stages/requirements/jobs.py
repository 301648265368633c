"""The job that writes requirements.csv."""

from faultline.auditing.tables import TableFile
from faultline.stages.requirements.measures import Measures
from faultline.stages.requirements.plan import Basis, ResolvedRequirement
from faultline.stages.requirements.verdicts import check_requirements


def judge_requirements(
    requirements: list[ResolvedRequirement],
    basis: Basis,
    performance: TableFile,
    classes: TableFile,
    predictive_values: TableFile,
    risk_calibration: TableFile,
    cohort: TableFile,
    labelled_measures: list[TableFile],
    table: TableFile,
) -> None:
    """`labelled_measures` is empty unless the audit has `labelling`."""
    measures = Measures(
        performance=performance.read(),
        classes=classes.read(),
        predictive_values=predictive_values.read(),
        risk_calibration=risk_calibration.read(),
        cohort=cohort.read(),
        labelled_measures=labelled_measures[0].read() if labelled_measures else None,
    )
    checks = check_requirements(requirements, measures, basis)
    table.write(checks, digits=10)
