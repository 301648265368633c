from faultline.stages.robustness.planning import RobustnessPlan
from faultline.stages.shift.config import Shift

with deferred_imports():
    from faultline.stages.robustness.jobs.bounds import join_bounds, measure_bounds
    from faultline.stages.robustness.jobs.perturb import join_perturbation, run_perturbation
    from faultline.stages.robustness.jobs.plot import plot_examples, plot_robustness
    from faultline.stages.robustness.jobs.replay import replay_samples
    from faultline.stages.robustness.jobs.sample import sample_perturbations
    from faultline.stages.robustness.jobs.search import search_flips
    from faultline.stages.robustness.jobs.summarise import (
        notice_perturbations,
        summarise_robustness,
    )


wildcard_constraints:
    perturbation=NAME,


robust = lambda w: RobustnessPlan(PLAN, scope_of(w))
bounded = lambda w: Shards(PLAN, robust(w).bounded)
severities_of = lambda w: [0] if w.perturbation == "clean" else sorted(robust(w).stage.severities)
perturbed_parts = lambda file: lambda w: robust(w).shards.files(
    f"{robust(w).folder}/sets/{w.perturbation}", file
)


rule measure_bounds_shard:
    input:
        spec=spec_file,
        sources=lambda w: bounded(w).sources_file(),
    output:
        bounds=f"{WORK}/robustness/shards/{{shard}}/bounds.npz",
    log:
        f"{LOGS}/measure_bounds_shard/{{audit}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/measure_bounds_shard/{{audit}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            measure_bounds,
            unwatched=lambda w: bounded(w).rows(w.shard),
            watch=lambda w: bounded(w).content(w.shard),
            model_calls=lambda w: bounded(w).count(w.shard),
        ),
        given=lambda w: robust(w).stage.coverage.model_dump(include={"unit", "layers"}),
        skip=lambda w: skips(robust(w).bounded),
    shell:
        SHELL


rule measure_bounds:
    input:
        parts=lambda w: bounded(w).files(robust(w).folder, "bounds.npz"),
    output:
        bounds=f"{WORK}/robustness/bounds.npz",
        table=table("robustness/layers"),
    log:
        f"{LOGS}/measure_bounds/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(join_bounds),
    shell:
        SHELL


rule run_perturbation_shard:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        after=decision_files,
        user_files=user_files(lambda w: robust(w).files([w.perturbation])),
    output:
        outcomes=f"{WORK}/robustness/sets/{{perturbation}}/shards/{{shard}}/outcomes.npz",
        embeddings=f"{WORK}/robustness/sets/{{perturbation}}/shards/{{shard}}/embeddings.npy",
    log:
        f"{LOGS}/run_perturbation_shard/{{audit}}@{{perturbation}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/run_perturbation_shard/{{audit}}@{{perturbation}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: lambda w: robust(w).threads(workflow.cores)
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            run_perturbation,
            reads=lambda w: robust(w).files([w.perturbation]),
            model_calls=lambda w: robust(w).shards.count(w.shard) * len(severities_of(w)),
        ),
        choice=lambda w: robust(w).choice(),
        recipe=lambda w: robust(w).recipe([w.perturbation]),
        severities=severities_of,
        criteria=lambda w: robust(w).criteria(),
        tensor=lambda w: robust(w).model.embedding,
        span=lambda w: robust(w).shards.span(w.shard),
    shell:
        SHELL


rule run_perturbation:
    input:
        bounds=f"{WORK}/robustness/bounds.npz",
        outcome_parts=perturbed_parts("outcomes.npz"),
        embedding_parts=perturbed_parts("embeddings.npy"),
    output:
        outcomes=f"{WORK}/robustness/sets/{{perturbation}}/outcomes.npz",
        embeddings=f"{WORK}/robustness/sets/{{perturbation}}/embeddings.npy",
    log:
        f"{LOGS}/run_perturbation/{{audit}}@{{perturbation}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(join_perturbation),
        criteria=lambda w: robust(w).criteria(),
    shell:
        SHELL


rule sample_perturbations:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        clean=f"{WORK}/robustness/sets/clean/outcomes.npz",
        reference=lambda w: PLAN.extracted(w.audit, audit_of(w).reference, "embeddings"),
        scores=lambda w: PLAN.extracted(w.audit, audit_of(w).reference, "scores"),
        after=decision_files,
        user_files=user_files(lambda w: robust(w).files(robust(w).perturbations)),
    output:
        outcomes=f"{WORK}/robustness/sampled/outcomes.npz",
        embeddings=f"{WORK}/robustness/sampled/embeddings.npy",
    log:
        f"{LOGS}/sample_perturbations/{{audit}}.log",
    benchmark:
        f"{LOGS}/sample_perturbations/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            sample_perturbations,
            reads=lambda w: robust(w).files(robust(w).perturbations),
            model_calls=lambda w: robust(w).sampled_calls(),
        ),
        choice=lambda w: robust(w).choice(),
        recipe=lambda w: robust(w).recipe(robust(w).perturbations),
        design=lambda w: robust(w).design(),
        criteria=lambda w: robust(w).criteria(),
        tensor=lambda w: robust(w).model.embedding,
        screened=lambda w: scope_of(w).settings(Shift).is_usual(),
    shell:
        SHELL


rule summarise_robustness:
    input:
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        outcomes=lambda w: robust(w).sets("outcomes.npz"),
    output:
        summary=table("robustness/summary"),
        subgroups=table("robustness/subgroups"),
        breaking=table("robustness/breaking_points"),
        positions=f"{WORK}/robustness/chosen.npy",
    log:
        f"{LOGS}/summarise_robustness/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(summarise_robustness),
        choice=lambda w: robust(w).choice(),
        criteria=lambda w: robust(w).criteria(),
        max_drop=lambda w: robust(w).stage.max_drop,
    shell:
        SHELL


rule notice_perturbations:
    input:
        summary=result("robustness/summary.csv"),
        verdicts=f"{WORK}/robustness/noticed.json",
    output:
        table=table("robustness/noticed"),
    log:
        f"{LOGS}/notice_perturbations/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(notice_perturbations),
        max_drop=lambda w: robust(w).stage.max_drop,
    shell:
        SHELL


rule search_flips:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        clean=f"{WORK}/robustness/sets/clean/outcomes.npz",
        after=decision_files,
        user_files=user_files(lambda w: robust(w).files(robust(w).perturbations)),
    output:
        table=table("robustness/search"),
        summary=table("robustness/search_summary"),
    log:
        f"{LOGS}/search_flips/{{audit}}.log",
    benchmark:
        f"{LOGS}/search_flips/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            search_flips,
            reads=lambda w: robust(w).files(robust(w).perturbations),
            model_calls=lambda w: robust(w).search_calls(robust(w).shards.count()),
        ),
        choice=lambda w: robust(w).choice(),
        recipe=lambda w: robust(w).recipe(robust(w).perturbations),
        search=lambda w: robust(w).stage.search,
        criteria=lambda w: robust(w).criteria(),
    shell:
        SHELL


rule replay_samples:
    input:
        spec=spec_file,
        samples=reference_samples,
        outcomes=lambda w: robust(w).sets("outcomes.npz"),
        user_files=user_files(lambda w: robust(w).files(robust(w).perturbations)),
    output:
        failures=table("robustness/failures"),
        examples=table("robustness/examples"),
        folder=directory(result("robustness/samples")),
    log:
        f"{LOGS}/replay_samples/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(replay_samples, reads=lambda w: robust(w).files(robust(w).perturbations)),
        choice=lambda w: robust(w).choice(),
        recipe=lambda w: robust(w).recipe(robust(w).perturbations),
        most=lambda w: robust(w).stage.saved_failures,
    shell:
        SHELL


rule plot_robustness:
    input:
        summary=result("robustness/summary.csv"),
        subgroups=result("robustness/subgroups.csv"),
        noticed=result("robustness/noticed.csv"),
    output:
        accuracy=figure("robustness/accuracy"),
        heat_map=figure("robustness/subgroups"),
        coverage=figure("robustness/coverage"),
    log:
        f"{LOGS}/plot_robustness/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_robustness),
        max_drop=lambda w: robust(w).stage.max_drop,
    shell:
        SHELL


rule plot_examples:
    input:
        examples=result("robustness/examples.csv"),
        after=result("robustness/samples"),
    output:
        figure=figure("robustness/examples"),
    log:
        f"{LOGS}/plot_examples/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_examples),
    shell:
        SHELL
