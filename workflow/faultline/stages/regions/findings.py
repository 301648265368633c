"""The finding on a class that holds more than its share of the space between samples."""

from collections.abc import Iterator

from faultline.auditing import grading
from faultline.auditing.findings import Chart, Effect, Finding, evidence
from faultline.auditing.results import Results


def findings(results: Results) -> Iterator[Finding]:
    for _, top in results.table("regions/preferred").query("preferred").iterrows():
        excess = Effect(
            "share over an even split", *(top[["share", "low", "high"]] - top["even_share"])
        )
        yield Finding(
            kind="preferred_class",
            severity=grading.preferred_class(excess),
            title=f"The model leans towards “{top['class']}” when a sample is unfamiliar",
            subject=top["class"],
            summary=f"Between samples, the model falls back on “{top['class']}”. That class holds "
            f"{top['share']:.1%} of the space, which is {excess.in_points()} over an even share.",
            effect=excess,
            chart=Chart(
                "share of the blends between samples",
                [(f"“{top['class']}”", top["share"]), ("an even share", top["even_share"])],
            ),
            evidence=[evidence("See the regions", "regions/preferred.csv", "regions")],
            next_step="This class is more likely than not to be over-predicted on unfamiliar data. "
            "Check the threshold there.",
        )
