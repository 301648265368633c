"""What adaptive sampling saves, and whether it finds what a full run finds.

python benchmarks/sampling.py replay DATA FOLDER [AUDITS [DOMAIN ...]]   # AUDITS for each domain
python benchmarks/sampling.py init DATA FOLDER [PIXELS]

DATA holds cxr_nih/, cxr_hannover/, photos/ and sentences/. FOLDER keeps the recordings or the run.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import onnx
import onnxruntime
import pandas as pd

from faultline.auditing.findings import Finding
from faultline.models.training import export_head, fit_head
from faultline.parallel import batches
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.summary import breaking_points
from replays.agreement import agreement
from replays.audits import Audit
from replays.recordings import DOMAINS, POOL, Recording

FIRST_SEED = 1000  # the sampler was tuned on lower ones
REGION_HEADS = 3  # each head asks for its own virtual images, which take a minute to record
MODES = ("full", "adaptive")


def _named(findings: list[Finding]) -> str:
    return "; ".join(f"{one.severity} {one.subject} {one.effect.value:.3f}" for one in findings)


def compare(audit: Audit) -> dict[str, object]:
    stages = {"robustness": audit.robustness}
    if audit.recording.kind == "image":
        shared = Audit(audit.recording, FIRST_SEED + (audit.seed - FIRST_SEED) % REGION_HEADS)
        stages["regions"] = partial(shared.regions, seed=audit.seed)
    row: dict[str, object] = {"seed": audit.seed, "task": audit.task}
    found, points, bar = {}, {}, Robustness().max_drop
    for mode in MODES:
        runs = {name: run(mode) for name, run in stages.items()}
        row |= {f"{mode}_{name}": run.calls for name, run in runs.items()}
        row[f"{mode}_search"] = audit.search_calls(mode)
        found[mode] = [one for run in runs.values() for one in run.findings]
        summary = runs["robustness"].tables["robustness/summary"]
        points[mode] = breaking_points(summary, bar).set_index("perturbation").sort_index()
    same = points["full"]["breaking_point"].fillna(0) == points["adaptive"][
        "breaking_point"
    ].fillna(0)
    settled = points["adaptive"]["status"] != "open"
    return row | {
        "agreement": agreement(found["full"], found["adaptive"], bar),
        "serious": sum(one.severity != "low" for one in found["full"]),
        "points": len(same),
        "points_same": same.sum(),
        "settled": settled.sum(),
        "settled_same": (same & settled).sum(),
        **{f"{mode} found": _named(found[mode]) for mode in MODES},
    }


def replay(data: Path, folder: Path, audits: int = 14, *domains: str) -> None:
    for domain in domains or DOMAINS:
        recording, rows = Recording(domain, data, folder), []
        for seed in range(FIRST_SEED, FIRST_SEED + audits):
            rows.append(compare(Audit(recording, seed)))
            (table := pd.DataFrame(rows)).to_csv(folder / f"{domain}.csv", index=False)
        sums = table.sum(numeric_only=True)
        full, ours = (
            sums.filter(like=f"{mode}_").rename(lambda n: n.split("_")[1]) for mode in MODES
        )
        parts = ", ".join(f"{name} {share:.1%}" for name, share in (ours / full).items())
        print(
            f"{domain}: {ours.sum() / audits:,.0f} of {full.sum() / audits:,.0f} calls an audit, "
            f"{ours.sum() / full.sum():.1%} ({parts})\n"
            f"  audits: {table['agreement'].value_counts().to_dict()}, with {sums['serious']} high "
            f"and medium findings\n"
            f"  the same breaking point: {sums['points_same']} of {sums['points']}, and "
            f"{sums['settled_same']} of the {sums['settled']} that are shown as settled",
            flush=True,
        )


def _bare_seconds(recording: Recording) -> float:
    """To read the files and run the network on them, with onnxruntime alone."""
    options, form, files = (
        onnxruntime.SessionOptions(),
        recording.spec.input,
        recording.table["source"],
    )
    options.intra_op_num_threads, started = 1, time.perf_counter()
    session = onnxruntime.InferenceSession(recording.spec.path, options)
    for part in batches(len(files), recording.spec.batch):
        session.run(None, form.feed([form.load(str(one)) for one in files[part]]))
    return time.perf_counter() - started


def init(data: Path, folder: Path, pixels: int = 224) -> None:
    """Counts what reaches onnxruntime while a newcomer's two commands audit a model of the view."""
    recording = Recording("xrays", data, folder, pixels)
    fitted = recording.table.iloc[POOL:]
    head = fit_head(recording.embed(recording.samples[POOL:]), fitted["view"] == "PA", l2=100)
    onnx.save(export_head(recording.spec, *head), folder / "view.onnx")
    tables = [data / name / "metadata.csv" for name in ("cxr_nih", "cxr_hannover")]
    flags = ["--model", "view.onnx", "--table", tables[0], "--candidate", tables[1]]
    flags += ["--label", "view", "--set", f"preprocess.size=[{pixels}, {pixels}]"]
    counts, hook = folder / "calls.tsv", Path(__file__).parent / "replays/counting"
    path = os.pathsep.join(filter(None, [str(hook), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path, "CALLS_FILE": str(counts)}
    started = time.perf_counter()
    for command in (["init", *flags], ["run", "faultline.yaml", "--cores", "1"]):
        subprocess.run(
            [sys.executable, "-m", "faultline", *command], cwd=folder, env=env, check=True
        )
    seconds = time.perf_counter() - started
    calls = pd.read_csv(counts, sep="\t", names=["log", "calls"])
    rules = calls["log"].str.extract(r"/_logs/(\w+)/")[0].fillna("init")
    print(calls.groupby(rules)["calls"].sum().sort_values(ascending=False).to_string())
    total, bare = calls["calls"].sum(), len(recording.table)
    print(f"{total:,} calls are {total / bare:.1f} times a bare prediction of {bare} X-rays")
    alone = _bare_seconds(recording)
    print(f"{seconds:,.0f} s are {seconds / alone:.1f} times its {alone:.0f} s, on one core each")


if __name__ == "__main__":
    task, data, folder, *rest = sys.argv[1:]
    numbers = (int(one) if one.isdigit() else one for one in rest)
    {"replay": replay, "init": init}[task](Path(data).resolve(), Path(folder).resolve(), *numbers)
