import sys
import time
from functools import partial
from pathlib import Path

from faultline.config.loading import parse_config, read_yaml, respell
from faultline.config.regions import Drawing, Grid
from faultline.errors import FaultlineError
from faultline.jobs.messages import ERROR, failures
from faultline.planning.code_digest import CodeDigests
from faultline.planning.commands import SHELL
from faultline.planning.commands import job as any_job
from faultline.planning.launcher import begin
from faultline.planning.mechanisms import MechanismsPlan
from faultline.planning.plan import Plan
from faultline.planning.preflight import problems_of, quick_checks
from faultline.planning.robustness import RobustnessPlan
from faultline.planning.sharding import Shards
from faultline.planning.warming import keep_warm
from faultline.seeds import derive_seed


def make_plan():
    """Stop with the problems alone, and no traceback, where the input is bad."""
    try:
        given, files = config, workflow.overwrite_configfiles or []
        for file in files:
            given = respell(given, read_yaml(Path(file)))
        plan = Plan(parse_config(given, ", ".join(Path(f).name for f in files) or "config"))
        if plan.config.experiments.chosen():
            from faultline.planning.experiments import ExperimentsPlan

            plan = ExperimentsPlan(plan.config)
        problems = problems_of(quick_checks(plan)) if workflow.is_main_process else []
        if workflow.is_main_process and not problems:
            begin(plan.layout, plan.reported, plan.config.experiments.chosen())
            for name in plan.scored(plan.used(list(plan.config.audits))[1]):
                Shards(plan, "rows", name).write_sources()
    except FaultlineError as error:
        problems = str(error).split("\n")
    if problems:
        sys.exit("\n".join(f"{ERROR}{problem}" for problem in problems))
    return plan


STARTED = time.time()
PLAN = make_plan()
LAYOUT, SEED = PLAN.layout, PLAN.config.seed
AUDITS, MODELS, DATASETS = PLAN.config.audits, PLAN.config.models, PLAN.config.datasets
RESULTS, CACHE, LOGS = LAYOUT.results, LAYOUT.cache, LAYOUT.logs
job = partial(
    any_job, code=CodeDigests(Path(CACHE, "code.json")) if workflow.is_main_process else None
)
# Recorded with each result. Jobs run on the Python that runs Snakemake, so --use-conda is not used.
ENVIRONMENT = "../../environment.yml"
# An experiment has many jobs, which use the cores better side by side than threads would.
MODEL_THREADS = 1 if PLAN.config.experiments.chosen() else 8
EXPERIMENTS = PLAN.config.experiments
DIAGNOSED = ["gaps", "estimates", "shift_subgroups", "shift_samples", "leakage"]
NAME = r"[^\W_][\w.\-]*"

# Under a rate limit, Snakemake 9 starts a timer with each job and renews it for ever, until the
# timers take a whole core. So its default limit is lifted, and one that the user set is kept.
LIMIT = workflow.scheduling_settings and workflow.scheduling_settings.max_jobs_per_timespan
if LIMIT and (LIMIT.max_jobs, LIMIT.timespan) == (100, 1):
    workflow.scheduling_settings.max_jobs_per_timespan = None


wildcard_constraints:
    audit=NAME,
    model=NAME,
    dataset=NAME,
    perturbation=NAME,
    case=NAME,
    shard=r"\d+",
    test=r"[a-z]+",
    distance=r"\w+",


onstart:
    if workflow.local_exec:
        keep_warm()


onerror:
    print(failures(Path(LOGS), STARTED), file=sys.stderr)


def figure(stem):
    return [f"{RESULTS}/{{audit}}/{stem}.{suffix}" for suffix in ("png", "pdf")]


def experiment_files(name, stem, *suffixes):
    return [f"{RESULTS}/{name}/{stem}.{suffix}" for suffix in suffixes]


def audit_of(wildcards):
    return AUDITS[wildcards.audit]


def robust(wildcards):
    return RobustnessPlan(PLAN, wildcards.audit)


def inquiring(wildcards):
    return MechanismsPlan(PLAN, wildcards.audit)


def spec_file(wildcards):
    return PLAN.spec_file(wildcards.audit)


def reference_sources(wildcards):
    return PLAN.sources_file(audit_of(wildcards).reference)


def decision_of(wildcards):
    return PLAN.decision(wildcards.audit)


def scored_datasets(wildcards):
    return PLAN.scored(audit_of(wildcards).datasets)


def scoring_spec(wildcards):
    return [spec_file(wildcards)] if scored_datasets(wildcards) else []


def scoring_decision(wildcards):
    return decision_of(wildcards) if scored_datasets(wildcards) else None


def diagnosed_datasets(wildcards):
    return audit_of(wildcards).datasets + PLAN.training(wildcards.audit)


def rivals(wildcards):
    return list(filter(None, [audit_of(wildcards).report.compare]))


def pictured_files(wildcards):
    """The arrays that the explorer takes its pictures from."""
    audit, names = audit_of(wildcards), []
    names += ["virtual_images"] if audit.regions else []
    names += ["mechanisms/pictures", "mechanisms/maps"] if audit.mechanisms and audit.model else []
    return [f"{CACHE}/audits/{wildcards.audit}/{name}.npy" for name in names]


def scored_candidates(wildcards):
    return PLAN.scored(audit_of(wildcards).candidates)


def compared_pair(wildcards):
    return [audit_of(wildcards).reference, wildcards.dataset]


def compared_all(wildcards):
    return [audit_of(wildcards).reference, *audit_of(wildcards).candidates]


def samples_of(datasets):
    return lambda w: [PLAN.samples_file(name) for name in datasets(w)]


def extracted(what, datasets):
    return lambda w: [PLAN.extracted(w.audit, name, what) for name in datasets(w)]


def users_own(paths):
    """Digests watch these files' content, so that their dates can be ignored."""
    return [path if path.startswith(f"{RESULTS}/_models/") else ancient(path) for path in paths]


def shift_settings(wildcards):
    shift = audit_of(wildcards).shift
    unused = {"criterion", "threshold"} if wildcards.test == "subsample" else {"pairs"}
    options = shift.model_dump(exclude={"tests", "distances", *unused})
    # One seed for all of a candidate's tests, so that they agree on its effect size.
    options.update(distance=wildcards.distance, seed=derive_seed(SEED, "shift", wildcards.dataset))
    labelled = options.get("criterion") == "accuracy" and audit_of(wildcards).model
    return dict(
        candidate=wildcards.dataset,
        test=wildcards.test,
        options=options,
        classes=decision_of(wildcards).outputs if labelled else None,
        target=audit_of(wildcards).target if labelled else None,
    )


def shift_results(wildcards):
    audit = audit_of(wildcards)
    return [
        f"{CACHE}/audits/{wildcards.audit}/shift/{candidate}/{test}-{distance}.json"
        for candidate in audit.candidates
        for test in audit.shift.tests
        for distance in audit.shift.distances
    ]


def warning_files(wildcards):
    """The workflow's own models are fitted on their preprocessing, so only others' is tried."""
    audit, folder = audit_of(wildcards), f"{CACHE}/audits/{wildcards.audit}"
    files = [f"{folder}/sanity.json"] if scored_datasets(wildcards) else []
    if audit.reference in scored_datasets(wildcards) and not MODELS[audit.model].train:
        files += [f"{folder}/preprocessing.json"] if DATASETS[audit.reference].columns.label else []
    return files


def reference_samples(wildcards):
    return PLAN.samples_file(audit_of(wildcards).reference)


def reported_files(wildcards):
    """The tables and figures of the stages that the audit turns on."""
    audit, tables, figures = audit_of(wildcards), ["skipped"], []
    tables += DIAGNOSED if audit.reference else []
    if scored_datasets(wildcards):
        tables += ["performance"]
        figures += ["performance"]
    if audit.regions:
        names = [
            "triplets",
            "groups",
            "composition",
            "summary",
            "preferred",
            "maps",
            "virtual_images",
        ]
        names += ["over_prediction"] if scored_candidates(wildcards) else []
        tables += [f"regions/{name}" for name in names]
        figures += [
            f"regions/{name}" for name in ("composition", "share_correct", "maps", "virtual_images")
        ]
    if audit.shift:
        tables += [f"shift/{name}" for name in ("tests", "distances", "noise", "map")]
        figures += ["shift/distances", "shift/map"]
        figures += ["shift/noise"] if "perturbation" in audit.shift.tests else []
    if audit.robustness:
        names = "summary subgroups breaking_points noticed layers search search_summary"
        tables += [f"robustness/{name}" for name in (*names.split(), "failures", "examples")]
        figures += [f"robustness/{name}" for name in ("accuracy", "subgroups", "coverage")]
        figures += ["robustness/examples"] if MODELS[audit.model].kind != "text" else []
    if audit.mechanisms:
        tables += [f"mechanisms/{name}" for name in ("plan", *STUDY_TABLES)]
        figures += ["mechanisms/comparison"]
    if audit.mechanisms and audit.model:
        tables += [f"mechanisms/{name}" for name in ("saliency", "proposals", "outside")]
        figures += [f"mechanisms/{name}" for name in ("saliency", "proposals", "implicit_errors")]
    files = [f"{name}.csv" for name in tables]
    files += [f"{name}.{suffix}" for name in figures for suffix in ("png", "pdf")]
    return [f"{RESULTS}/{wildcards.audit}/{file}" for file in files]
