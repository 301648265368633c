"""The report's section on wrong labels."""

from faultline.auditing.blocks import Block, Cell, Section, linked, percent, ranged, shown, table
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.wrong_labels.findings import REVIEW
from faultline.stages.wrong_labels.wording import verdict

_SHARE = ranged("share", "share_low", "share_high")


def section(results: Results) -> Section | None:
    if (rows := results.table("label_noise")).empty:
        return None
    columns: dict[str, str | Cell] = {
        "Dataset": lambda row: ", ".join(filter(None, row[["dataset", "target"]])),
        "Labels": lambda row: f"{row['n']:,}",
        "Wrong": lambda row: _SHARE(row) if row["decided"] else "not known",
        "Conflicting copies": "copies",
        "Accuracy": shown("accuracy", percent),
        "With true labels": shown("true_accuracy", percent),
    }
    block = Block(
        "How many labels are wrong?",
        [
            "A model errs more where it is less sure, but careless labels fall on the surest "
            "samples too. So the disagreement that remains there is their share. Wrong labels "
            "that fall only on hard samples do not show in it, and only a review can find them."
        ],
        results.figure("label_disagreement"),
        "The samples are ordered by how sure the model and their neighbours' labels are of the "
        "class.",
        linked(
            table("label_noise.csv", rows, columns),
            rows,
            0,
            lambda row: {"view": "labels", "dataset": row["dataset"]},
        ),
        pointer=REVIEW,
    )
    worst = rows.sort_values("share_low", ascending=False, kind="stable").head(8)
    clean = worst["decided"].astype(bool) & (worst["severity"] == "low") & (worst["copies"] == 0)
    verdicts = [verdict(row) for _, row in worst[~clean].iterrows()]
    if clean.any():
        names, most = list(dict.fromkeys(worst["dataset"][clean])), worst["share_high"][clean].max()
        verdicts.append(
            f"In {joined(names, 8)}, at most {most:.1%} of the labels look carelessly wrong."
        )
    return Section("Wrong labels", verdicts, [block])
