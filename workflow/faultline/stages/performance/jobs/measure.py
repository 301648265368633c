import json
from pathlib import Path

from faultline.core.models.predictions import Evaluated
from faultline.core.tables import TableFile, stacked
from faultline.stages.performance.gaps import gaps
from faultline.stages.performance.overall import performance
from faultline.stages.performance.sanity import sanity_warning


def measure_performance(
    evaluated: Evaluated, reference: str, table: TableFile, warning: Path
) -> None:
    tables, note = {}, None
    for name, found in evaluated.items():
        tables[name] = performance(found.truth, found.logits, found.ids, found.samples.subgroups)
        if name == reference:
            note = sanity_warning(found.truth, found.logits, found.ids, found.classes)
    table.write(stacked(tables, "dataset"))
    warning.write_text(json.dumps(note))


def measure_gaps(evaluated: Evaluated, reference: str, table: TableFile) -> None:
    table.write(gaps(dict(evaluated.items()), reference))
