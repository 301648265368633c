"""Tables that give one file several rows, such as one for each finding or box."""

from dataclasses import replace

from faultline.data.labels import listed_names
from faultline.data.samples import Samples


def with_repeats_settled(samples: Samples, how: str | None) -> Samples:
    """`how` is the dataset's `repeated_files`."""
    if samples.text or len(set(samples.sources)) == len(samples):
        return samples
    places: dict[str | int, list[int]] = {}
    for index, source in enumerate(samples.sources):
        places.setdefault(source or index, []).append(index)
    if not (repeated := [own for own in places.values() if len(own) > 1]):
        return samples
    labels = samples.labels or [""] * len(samples)
    differing = sum(len({labels[i] for i in own}) > 1 for own in repeated)
    said = f"{len(repeated):,} file(s) have several rows, {differing:,} with different labels."
    one_each = len(samples.label_columns) == 1 and all(
        len(listed_names(label)) < 2 for label in set(labels)
    )
    if not (how == "merge" or (how == "findings" and differing and one_each)):
        remark = f"{said} Each row counts as a sample, unless you set `repeated_files: merge`."
        return replace(samples, remarks=[*samples.remarks, remark])
    joined = [
        "|".join(dict.fromkeys(filter(None, (labels[i] for i in own)))) for own in places.values()
    ]
    return replace(
        samples.take([own[0] for own in places.values()]),
        labels=samples.labels and joined,
        remarks=[*samples.remarks, f"{said} Each file counts once, with all its rows' labels."],
    )
