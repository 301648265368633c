"""The data of the view on calibration, and the errors that the explorer's filters cannot name."""

import numpy as np

from faultline.auditing.explorer import Explorer, records
from faultline.auditing.link_filters import describe_errors_in, errors_in
from faultline.auditing.links import LISTED, Link, Selected
from faultline.auditing.results import Results
from faultline.errors import counted
from faultline.models.outcomes import Outcomes
from faultline.models.per_id import pool_by_id
from faultline.models.predictions import PredictionFiles
from faultline.stats.metrics import confidence_bins


def has_calibration_view(results: Results) -> bool:
    """A multi-label model's sample lies in a bin for each of its classes."""
    return results.has("calibration") and results.scope.one_task


def view(results: Results, explorer: Explorer) -> dict[str, object] | None:
    if not has_calibration_view(results) or results.table("calibration").empty:
        return None
    curve = results.table("calibration")
    bins = confidence_bins(np.nan_to_num(explorer.population.top_probability))
    return {
        "bins": "".join(map(str, bins.tolist())),  # a digit for each sample
        "curve": records(curve.assign(bin=confidence_bins(curve["bin_from"].to_numpy()))),
        "totals": records(results.table("calibration_error")),
        "risks": records(results.table("risk_calibration")),
    }


def select(results: Results, predictions: PredictionFiles, link: Link) -> Selected | None:
    if link["view"] != LISTED:
        return None
    dataset = link["dataset"]
    tasks = predictions.load(dataset)
    rows = np.array(tasks[0].samples.rows)
    errors = describe_errors_in(link)
    if link["counting"] == "rows":
        is_error = errors_in(Outcomes.of(tasks), link).any(axis=1)
        return Selected(dataset, rows[is_error].tolist(), f"These are the samples {errors}.")

    by_id = Outcomes.of(pool_by_id(tasks, results.scope.audit.per_id))
    is_error = np.asarray(errors_in(by_id, link).any(axis=1))
    _, id_positions = np.unique(tasks[0].ids, return_inverse=True)
    description = f"These are all rows of the ids {errors}: {counted(is_error.sum(), 'id')}."
    return Selected(dataset, rows[is_error[id_positions]].tolist(), description)
