from functools import partial

from faultline.config.scope import Scope
from faultline.auditing.sharding import Shards
from faultline.runner.engine import attach
from faultline.runner.jobs import SHELL, Job
from faultline.runner.outputs import STAGES

PLAN = attach(workflow, config)
LAYOUT, SEED, EXPERIMENTS = PLAN.layout, PLAN.config.seed, PLAN.config.experiments
AUDITS, MODELS, DATASETS = PLAN.config.audits, PLAN.config.models, PLAN.config.datasets
RESULTS, CACHE, LOGS, WORK = LAYOUT.results, LAYOUT.cache, LAYOUT.logs, LAYOUT.work("{audit}")
job = partial(Job, PLAN)

# Recorded with each result. Jobs run on the Python that runs Snakemake, so --use-conda is not used.
ENVIRONMENT = "../../environment.yml"
# An experiment has many jobs, which use the cores better side by side than threads would.
MODEL_THREADS = 1 if EXPERIMENTS.chosen() else 8
NAME = r"[^\W_][\w.\-]*"


wildcard_constraints:
    audit=NAME,
    model=NAME,
    dataset=NAME,
    shard=r"\d+",


def result(file):
    return f"{RESULTS}/{{audit}}/{file}"


def table(name):
    """As an output, which `snakemake --report` shows."""
    return report(
        result(f"{name}.csv"), category="{audit}", subcategory="Tables", labels={"table": name}
    )


def figure(name):
    shown = report(
        result(f"{name}.png"), category="{audit}", subcategory="Figures", labels={"figure": name}
    )
    return [shown, result(f"{name}.pdf")]


def scope_of(wildcards):
    return Scope(PLAN.config, wildcards.audit)


def audit_of(wildcards):
    return AUDITS[wildcards.audit]


def decision_of(wildcards):
    return PLAN.decision(wildcards.audit)


def decision_files(wildcards):
    return decision_of(wildcards).files()


def gpus(wildcards):
    return MODELS[wildcards.get("model") or audit_of(wildcards).model].gpus


def skips(dataset):
    return DATASETS[dataset].unreadable == "skip"


def spec_file(wildcards):
    return PLAN.spec_file(wildcards.audit)


def scoring_spec(wildcards):
    scope = scope_of(wildcards)
    return [spec_file(wildcards)] if scope.scored and not scope.logged else []


def reference_samples(wildcards):
    return PLAN.samples_file(audit_of(wildcards).reference)


def samples_of(datasets):
    return lambda w: [PLAN.samples_file(name) for name in datasets(w)]


def embeddings_of(datasets):
    return lambda w: [PLAN.extracted(w.audit, name, "embeddings") for name in datasets(w)]


def logged_features(wildcards):
    scope = scope_of(wildcards)
    named = scope.logged and scope.embedding == "features"
    return [PLAN.features_file(name) for name in scope.scored if named]


def evaluated(wildcards):
    """The model's predictions on the audit's datasets. Its `paths()` are the rule's inputs."""
    return PLAN.evaluated(wildcards.audit, scope_of(wildcards).scored)


def evaluated_files(wildcards):
    return evaluated(wildcards).paths()


def rival(wildcards):
    """The same for the model that it is compared with, if any."""
    other = audit_of(wildcards).rival
    return PLAN.evaluated(wildcards.audit, scope_of(wildcards).scored if other else [], other)


def both_evaluated(wildcards):
    return evaluated_files(wildcards) + rival(wildcards).paths()
