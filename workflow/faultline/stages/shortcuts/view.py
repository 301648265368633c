"""The data of the view of shortcuts."""

from typing import Any

from faultline.auditing.explorer import Explorer
from faultline.auditing.interventions.findings import describe_flips
from faultline.auditing.results import Results
from faultline.stages.shortcuts.examples import FORMAT, load_examples
from faultline.stages.shortcuts.findings import association_in_words


def view(results: Results, explorer: Explorer) -> list[dict[str, Any]]:
    samples, found = results.table("shortcuts/samples"), []
    examples = load_examples(results.cache_file("shortcuts/examples.json"))
    for feature, own in results.table("shortcuts/features").groupby("feature", sort=False):
        having = samples["row"][(samples["feature"] == feature) & samples["present"]].unique()
        explorer.show(having[:12], results.reference)
        found.append(
            {
                "name": feature,
                "verdict": own["verdict"].iloc[0],
                "sentences": [
                    f"{association_in_words(r)} {describe_flips(r)}" for _, r in own.iterrows()
                ],
                "examples": FORMAT.dump_python(
                    [one for one in examples if one.feature == feature][:4]
                ),
                "having": sorted(explorer.indices(having, results.reference)),
            }
        )
    return found
