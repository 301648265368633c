"""The datasets of whose accuracy this stage can say nothing."""

from faultline.auditing.results import Results


def unmeasured(results: Results) -> list[str]:
    """Those with no labels, neither in their table nor from `labelling`."""
    rows = results.table("performance").query("subgroup == 'all' and n == 0")
    drawn = (
        results.table("labelled_measures")["dataset"] if results.has("labelled_measures") else []
    )
    return list(rows["dataset"][~rows["dataset"].isin(drawn)])
