"""The report's section on shortcuts."""

import pandas as pd

from faultline.auditing.blocks import Block, Cell, Section, decimals, linked, percent, shown, table
from faultline.auditing.interventions.findings import describe_flips
from faultline.auditing.results import Results
from faultline.stages.shortcuts.findings import association_in_words

_VERDICTS = {
    "used": "The model uses {feature} for “{class}”.",
    "unused": "The model ignores {feature}, which goes with “{class}”.",
    "undecided": "It is not clear whether the model uses {feature} for “{class}”.",
}
_LOOKED_FOR = {
    "image": "stamp, burnt-in text, border, background, stripes, tint, brightness or blur",
    "audio": "steady tone, loudness or silence",
    "text": "word or phrase",
}


def _verdict(row: pd.Series) -> str:
    return _VERDICTS[row["verdict"]].format_map(row) + " You expected that." * bool(row["expected"])


def section(results: Results) -> Section | None:
    if not results.table("shortcuts/classes")["searched"].any():
        return None
    if (rows := results.table("shortcuts/features")).empty:
        sought = _LOOKED_FOR[results.record["model"]["input"]["kind"]]
        said = (
            f"No {sought} was found to go closely with a predicted class. Other shortcuts are "
            f"not ruled out."
        )
        return Section("Shortcuts", [said], [])
    columns: dict[str, str | Cell] = {
        "Feature": "feature",
        "Class": "class",
        "Association": shown("association", decimals),
        "Flip rate": shown("flip_rate", percent),
        "Verdict": "verdict",
    }
    listed = table("shortcuts/features.csv", rows, columns)
    block = Block(
        "Does the model use what goes with a class?",
        [
            f"{association_in_words(row)} {describe_flips(row)}"
            for _, row in rows.head(6).iterrows()
        ],
        results.figure("shortcuts/flips"),
        "The features were proposed on some ids and changed on others. A sham is a change of the "
        "same size that leaves the feature as it was, so that mere damage does not count.",
        linked(listed, rows, 0, lambda row: {"view": "shortcuts", "feature": row["feature"]}),
    )
    examples = Block(
        "What does a change look like?",
        ["Each row shows one sample, and the model's prediction before and after."],
        results.figure("shortcuts/examples"),
        "A sound is shown as its spectrogram."
        * (results.record["model"]["input"]["kind"] == "audio"),
    )
    return Section(
        "Shortcuts", [_verdict(row) for _, row in rows.head(6).iterrows()], [block, examples]
    )
