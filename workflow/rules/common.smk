from functools import partial
from pathlib import Path

from faultline.auditing.sharding import Shards
from faultline.auditing.stage import CacheFile, Table
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.runner.engine import start, uses_conda
from faultline.runner.jobs import SHELL, Job
from faultline.layout import workflow_folder
from faultline.runner.outputs import STAGES, output_paths

PLAN = start(workflow, config)
AUDITS = PLAN.config.audits
MODELS = PLAN.config.models
DATASETS = PLAN.config.datasets
SEED = PLAN.config.seed

LAYOUT = PLAN.layout
RESULTS = LAYOUT.results
CACHE = LAYOUT.cache
LOGS = LAYOUT.logs
WORK = LAYOUT.work("{audit}")

# Jobs run in this environment under `--sdm conda`, and otherwise on the Python that runs Snakemake.
ENVIRONMENT = str(workflow_folder() / "workflow/envs/faultline.yaml")
USES_CONDA = uses_conda(workflow)
job = partial(Job, PLAN, Path(ENVIRONMENT) if USES_CONDA else None)

FIRST = 1  # the priority of the jobs behind the first results that the terminal shows
FIRST_AND_LONG = 2  # of the longest among them, and of their inputs. Short jobs then fill the gaps
MANY_AUDITS = 8  # from here on, jobs side by side use the cores better than threads would
MODEL_THREADS = 1 if len(AUDITS) >= MANY_AUDITS else 8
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


def user_files(list_files):
    """Declares the user's own files as inputs. They are ancient, since their dates do not count.

    Snakemake would read braces in a path as wildcards, so such a file goes undeclared.
    """

    def declared(wildcards):
        paths = [Path(file) for file in list_files(wildcards)]
        return [ancient(str(path)) for path in paths if path.is_file() and "{" not in str(path)]

    return declared


def scope_of(wildcards):
    return Scope(PLAN.config, wildcards.audit)


def audit_of(wildcards):
    return AUDITS[wildcards.audit]


def output_if_made(name):
    """Another stage's table or cache file, where the audit makes it."""

    def matching_paths(wildcards):
        folders = [f"{RESULTS}/{wildcards.audit}", LAYOUT.work(wildcards.audit)]
        paths = output_paths(scope_of(wildcards), Table, CacheFile)
        return [f"{folder}/{name}" for folder in folders if f"{folder}/{name}" in paths]

    return matching_paths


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


def reference_masks(wildcards):
    return PLAN.mask_files(audit_of(wildcards).reference)


def pretrained_file(source, file):
    """A file of a model on the hub or in the user's folder, as an input."""
    return model_input(PLAN.local_path(f"{source}/{file}"))


def own_pretrained_files(source, *files):
    """Those that no rule downloads, for a job to watch."""
    return [f"{source}/{file}" for file in files if source and Path(source).is_dir()]


def samples_of(datasets):
    return lambda w: [PLAN.samples_file(name) for name in datasets(w)]


def embeddings_of(datasets):
    return lambda w: [PLAN.extracted_file(w.audit, name, "embeddings") for name in datasets(w)]


def logged_features(wildcards):
    scope = scope_of(wildcards)
    named = scope.logged and scope.embedding == "features"
    return [PLAN.features_file(name) for name in scope.scored if named]


def prediction_files(wildcards):
    """The model's predictions on the audit's datasets. Its `paths()` are the rule's inputs."""
    return PLAN.prediction_files(wildcards.audit, scope_of(wildcards).scored)


def prediction_paths(wildcards):
    return prediction_files(wildcards).paths()


def reference_predictions(wildcards):
    return PLAN.prediction_files(wildcards.audit, [audit_of(wildcards).reference])


def compared_files(wildcards):
    """The same for the model that it is compared with, if any."""
    other = audit_of(wildcards).compared_model
    return PLAN.prediction_files(
        wildcards.audit, scope_of(wildcards).scored if other else [], other
    )


def both_models_paths(wildcards):
    return prediction_paths(wildcards) + compared_files(wildcards).paths()
