from faultline.stages.robustness.plan import RobustnessPlan
from faultline.stages.shift.config import Shift

with deferred_imports():
    from faultline.stages.robustness.figures import plot_examples, plot_robustness
    from faultline.stages.robustness.jobs import (
        join_bounds,
        join_perturbation,
        measure_bounds,
        notice_perturbations,
        replay_samples,
        run_perturbation,
        sample_perturbations,
        search_flips,
        summarise_robustness,
    )


include: "functions/robustness.smk"


wildcard_constraints:
    perturbation=NAME,


rule measure_bounds_shard:
    input:
        spec=spec_file,
        sources=lambda w: bounds_shards(w).sources_file(),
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
            unwatched=lambda w: bounds_shards(w).rows(w.shard),
            watch=lambda w: bounds_shards(w).content(w.shard),
            model_calls=lambda w: bounds_shards(w).count(w.shard),
        ),
        settings=lambda w: robustness_of(w).layers(),
        skip_unreadable=lambda w: skips(robustness_of(w).bounds_dataset),
    shell:
        SHELL


rule measure_bounds:
    input:
        parts=lambda w: bounds_shards(w).files(robustness_of(w).folder, "bounds.npz"),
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
        user_files=user_files(perturbation_files),
    output:
        outcomes=f"{WORK}/robustness/sets/{{perturbation}}/shards/{{shard}}/outcomes.npz",
        embeddings=f"{WORK}/robustness/sets/{{perturbation}}/shards/{{shard}}/embeddings.npy",
    log:
        f"{LOGS}/run_perturbation_shard/{{audit}}@{{perturbation}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/run_perturbation_shard/{{audit}}@{{perturbation}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: lambda w: robustness_of(w).threads(workflow.cores)
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            run_perturbation,
            reads=perturbation_and_criteria_files,
            model_calls=lambda w: n_perturbed_samples(w) * len(perturbation_severities(w)),
        ),
        selector=lambda w: robustness_of(w).selector(),
        perturbations=perturbation_specs,
        severities=perturbation_severities,
        criteria=lambda w: robustness_of(w).criteria(),
        embedding_tensor=lambda w: scope_of(w).model.embedding,
        span=lambda w: robustness_of(w).sample_shards.span(w.shard),
    shell:
        SHELL


rule run_perturbation:
    input:
        bounds=f"{WORK}/robustness/bounds.npz",
        outcome_parts=lambda w: perturbation_parts(w, "outcomes.npz"),
        embedding_parts=lambda w: perturbation_parts(w, "embeddings.npy"),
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
        criteria=lambda w: robustness_of(w).criteria(),
    shell:
        SHELL


rule sample_perturbations:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        clean=f"{WORK}/robustness/sets/clean/outcomes.npz",
        reference_embeddings=lambda w: PLAN.extracted_file(
            w.audit, audit_of(w).reference, "embeddings"
        ),
        reference_scores=lambda w: PLAN.extracted_file(w.audit, audit_of(w).reference, "scores"),
        after=decision_files,
        user_files=user_files(perturbation_files),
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
            reads=perturbation_and_criteria_files,
            model_calls=lambda w: robustness_of(w).design().expected_calls(n_perturbed_samples(w)),
        ),
        selector=lambda w: robustness_of(w).selector(),
        perturbations=perturbation_specs,
        design=lambda w: robustness_of(w).design(),
        criteria=lambda w: robustness_of(w).criteria(),
        embedding_tensor=lambda w: scope_of(w).model.embedding,
        forecasts_shift=lambda w: scope_of(w).settings(Shift).is_usual(),
    shell:
        SHELL


rule summarise_robustness:
    input:
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        outcomes=lambda w: robustness_of(w).set_files("outcomes.npz"),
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
        selector=lambda w: robustness_of(w).selector(),
        criteria=lambda w: robustness_of(w).criteria(),
        max_drop=lambda w: robustness_of(w).settings.max_drop,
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
        max_drop=lambda w: robustness_of(w).settings.max_drop,
    shell:
        SHELL


rule search_flips:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{WORK}/robustness/bounds.npz",
        clean=f"{WORK}/robustness/sets/clean/outcomes.npz",
        after=decision_files,
        user_files=user_files(perturbation_files),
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
            reads=perturbation_and_criteria_files,
            model_calls=lambda w: robustness_of(w).search_calls(n_perturbed_samples(w)),
        ),
        selector=lambda w: robustness_of(w).selector(),
        perturbations=perturbation_specs,
        search=lambda w: robustness_of(w).settings.search,
        criteria=lambda w: robustness_of(w).criteria(),
    shell:
        SHELL


rule replay_samples:
    input:
        spec=spec_file,
        samples=reference_samples,
        outcomes=lambda w: robustness_of(w).set_files("outcomes.npz"),
        user_files=user_files(perturbation_files),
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
        job=job(replay_samples, reads=perturbation_files),
        selector=lambda w: robustness_of(w).selector(),
        perturbations=perturbation_specs,
        max_saved=lambda w: robustness_of(w).settings.saved_failures,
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
        max_drop=lambda w: robustness_of(w).settings.max_drop,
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
