"""Which of a table's samples are missing or cannot be decoded."""

from dataclasses import replace
from pathlib import Path

from faultline.data.kinds import kind_of_file
from faultline.data.samples import Samples, load_samples
from faultline.errors import FaultlineError, MissingExtra
from faultline.parallel import ordered_map

_NAMED = 5


def unavailable(samples: Samples, *, decode: bool, threads: int = 1) -> dict[int, str]:
    """The reason for each sample that cannot be used, by its position."""

    def reason(index: int) -> str:
        found = fault(samples.sources[index])
        if found or decode:
            samples.check_unchanged(index)  # or jobs would disagree on which rows are skipped
        return found

    def fault(source: str) -> str:
        if not source:
            return "the cell is blank"
        if samples.text:
            return ""
        try:
            if not Path(source).is_file():
                return "there is no such file (paths are relative to the table, or to `root`)"
            if decode:
                kind_of_file(source).check_file(Path(source))
        except MissingExtra:
            raise  # no fault of the file, so never a reason to skip it
        except (FaultlineError, OSError) as error:
            return str(error)
        return ""

    indices = range(len(samples))
    reasons = ordered_map(reason, indices, threads) if decode else map(reason, indices)
    return {index: text for index, text in enumerate(reasons) if text}


def without(samples: Samples, reasons: dict[int, str]) -> Samples:
    """The rest, with a record of those that are skipped."""
    kept = samples.take([index for index in range(len(samples)) if index not in reasons])
    skipped = [(samples.rows[i], samples.sources[i], reason) for i, reason in reasons.items()]
    return replace(kept, skipped=samples.skipped + skipped)


def load_shard(sources: Samples | Path, skip: bool, threads: int) -> Samples:
    """`sources` is a file where a rule writes the data, since the plan cannot list that."""
    samples = load_samples(sources) if isinstance(sources, Path) else sources
    return without(samples, unavailable(samples, decode=True, threads=threads)) if skip else samples


def refuse(samples: Samples, reasons: dict[int, str]) -> None:
    """Stop with the first few, if there are any."""
    if reasons:
        nothing = "no text" if samples.text else "no sample"
        lines = [
            f"{samples.place(index)}: {samples.sources[index] or nothing}: {reason}."
            for index, reason in list(reasons.items())[:_NAMED]
        ]
        more = f" So it is for {len(reasons) - _NAMED:,} more rows." * (len(reasons) > _NAMED)
        skip = ", or set `unreadable: skip` on the dataset" * (len(reasons) < len(samples))
        raise FaultlineError("\n".join(lines) + f"{more} Correct the table or the files{skip}.")
