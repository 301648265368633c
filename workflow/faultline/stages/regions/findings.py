"""The finding on a class that holds more than its share of the space between samples."""

from collections.abc import Iterator

from faultline.auditing.findings import Chart, Effect, Finding, evidence
from faultline.auditing.results import Results
from faultline.stages.regions.stage import PREFERRED_CLASS


def findings(results: Results) -> Iterator[Finding]:
    for _, row in results.table("regions/preferred").query("preferred").iterrows():
        name = row["class"]
        even_share = row["even_share"]
        excess = Effect(
            "share over an even split",
            value=row["share"] - even_share,
            low=row["low"] - even_share,
            high=row["high"] - even_share,
        )
        yield Finding(
            kind=PREFERRED_CLASS.name,
            severity=PREFERRED_CLASS.grade(excess),
            title=f"The model leans towards “{name}” when a sample is unfamiliar",
            subject=name,
            summary=f"Between samples, the model falls back on “{name}”. That class holds "
            f"{row['share']:.1%} of the space, which is {excess.in_points()} over an even share.",
            effect=excess,
            chart=Chart(
                "share of the blends between samples",
                [(f"“{name}”", row["share"]), ("an even share", even_share)],
            ),
            evidence=[
                evidence("See the regions", "regions/maps.csv", "regions"),
                evidence("See each class's share", "regions/preferred.csv", "stages", to="regions"),
            ],
            next_step="This class is more likely than not to be over-predicted on unfamiliar data. "
            "Check the threshold there.",
        )
