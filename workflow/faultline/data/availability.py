"""Which of a table's samples are missing or cannot be decoded."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from faultline.data.kinds import kind_of_file
from faultline.data.samples import Samples, load_samples
from faultline.errors import FaultlineError, MissingExtra
from faultline.parallel import ordered_map

_MAX_ROWS_NAMED = 5


def find_unavailable(samples: Samples, *, decode: bool, threads: int = 1) -> dict[int, str]:
    """The reason for each sample that cannot be used, by its index."""

    def check(index: int) -> str:
        source = samples.sources[index]
        if not source:
            reason = "the cell is blank"
        elif samples.text:
            reason = ""
        else:
            reason = _file_fault(Path(source), decode=decode)
        if reason or decode:
            samples.check_unchanged(index)  # or jobs would disagree on which rows are skipped
        return reason

    indices = range(len(samples))
    reasons = ordered_map(check, indices, threads) if decode else map(check, indices)
    return {index: reason for index, reason in enumerate(reasons) if reason}


def _file_fault(path: Path, *, decode: bool) -> str:
    """Why the file cannot be used, or "" if it can."""
    try:
        if not path.is_file():
            return "there is no such file (paths are relative to the table, or to `root`)"
        if decode:
            kind_of_file(path).check_file(path)
    except MissingExtra:
        raise  # no fault of the file, so never a reason to skip it
    except (FaultlineError, OSError) as error:
        return str(error)
    return ""


def skip_samples(samples: Samples, reasons: dict[int, str]) -> Samples:
    """The other samples, with a record of those that are skipped."""
    kept = samples.take([index for index in range(len(samples)) if index not in reasons])
    skipped = [(samples.rows[i], samples.sources[i], reason) for i, reason in reasons.items()]
    return replace(kept, skipped=samples.skipped + skipped)


def refuse_unavailable(samples: Samples, reasons: dict[int, str]) -> None:
    """Raise an error that names the first few, if there are any."""
    if not reasons:
        return
    placeholder = "no text" if samples.text else "no sample"
    message = "\n".join(
        f"{samples.place(index)}: {samples.sources[index] or placeholder}: {reason}."
        for index, reason in islice(reasons.items(), _MAX_ROWS_NAMED)
    )
    if len(reasons) > _MAX_ROWS_NAMED:
        message += f" So it is for {len(reasons) - _MAX_ROWS_NAMED:,} more rows."
    remedy = "Correct the table or the files"
    if len(reasons) < len(samples):
        remedy += ", or set `unreadable: skip` on the dataset"
    raise FaultlineError(f"{message} {remedy}.")


def load_shard(sources: Samples | Path, skip: bool, threads: int) -> Samples:
    """`sources` is a file where a rule writes the data, since the plan cannot list that."""
    samples = load_samples(sources) if isinstance(sources, Path) else sources
    if not skip:
        return samples
    return skip_samples(samples, find_unavailable(samples, decode=True, threads=threads))
