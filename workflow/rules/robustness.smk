rule measure_bounds_shard:
    input:
        spec=spec_file,
        sources=lambda w: shard_sources(robust(w).bounded, w.shard),
    output:
        bounds=f"{CACHE}/audits/{{audit}}/robustness/shards/{{shard}}/bounds.npz",
    log:
        f"{LOGS}/measure_bounds_shard/{{audit}}@{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "bounds:measure_bounds",
            lambda w: dict(
                given=robust(w).stage.coverage.model_dump(include={"unit", "layers"}),
                skip=skips(robust(w).bounded),
            ),
            watch=lambda w: rows_of(robust(w).bounded).digest(w.shard),
        ),
    shell:
        SHELL


rule measure_bounds:
    input:
        parts=lambda w: rows_of(robust(w).bounded).files(robust(w).folder, "bounds.npz"),
    output:
        bounds=f"{CACHE}/audits/{{audit}}/robustness/bounds.npz",
        table=f"{RESULTS}/{{audit}}/robustness/layers.csv",
    log:
        f"{LOGS}/measure_bounds/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("bounds:join_bounds"),
    shell:
        SHELL


rule run_perturbation_shard:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{CACHE}/audits/{{audit}}/robustness/bounds.npz",
    output:
        outcomes=f"{CACHE}/audits/{{audit}}/robustness/sets/{{perturbation}}/shards/{{shard}}/outcomes.npz",
        embeddings=f"{CACHE}/audits/{{audit}}/robustness/sets/{{perturbation}}/shards/{{shard}}/embeddings.npy",
    log:
        f"{LOGS}/run_perturbation_shard/{{audit}}@{{perturbation}}@{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: robust(w).threads(workflow.cores)
    resources:
        mem_mb=2000,
    params:
        **job(
            "perturb:run_perturbation",
            lambda w: dict(
                choice=robust(w).choice(),
                recipe=robust(w).recipe([w.perturbation]),
                severities=(
                    [0] if w.perturbation == "clean" else sorted(robust(w).stage.severities)
                ),
                criteria=robust(w).criteria(),
                tensor=robust(w).model.embedding,
                span=span_of("perturbation", w),
            ),
            watch=lambda w: robust(w).digest([w.perturbation]),
        ),
    shell:
        SHELL


rule run_perturbation:
    input:
        bounds=f"{CACHE}/audits/{{audit}}/robustness/bounds.npz",
        outcome_parts=shard_files("perturbation", "robustness/sets/{perturbation}", "outcomes.npz"),
        embedding_parts=shard_files(
            "perturbation", "robustness/sets/{perturbation}", "embeddings.npy"
        ),
    output:
        outcomes=f"{CACHE}/audits/{{audit}}/robustness/sets/{{perturbation}}/outcomes.npz",
        embeddings=f"{CACHE}/audits/{{audit}}/robustness/sets/{{perturbation}}/embeddings.npy",
    log:
        f"{LOGS}/run_perturbation/{{audit}}@{{perturbation}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job("perturb:join_perturbation", lambda w: dict(criteria=robust(w).criteria())),
    shell:
        SHELL


rule summarise_robustness:
    input:
        samples=reference_samples,
        bounds=f"{CACHE}/audits/{{audit}}/robustness/bounds.npz",
        outcomes=lambda w: robust(w).sets("outcomes.npz"),
    output:
        summary=f"{RESULTS}/{{audit}}/robustness/summary.csv",
        subgroups=f"{RESULTS}/{{audit}}/robustness/subgroups.csv",
        breaking=f"{RESULTS}/{{audit}}/robustness/breaking_points.csv",
    log:
        f"{LOGS}/summarise_robustness/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "summarise_robustness:summarise_robustness",
            lambda w: dict(
                choice=robust(w).choice(),
                criteria=robust(w).criteria(),
                max_drop=robust(w).stage.max_drop,
            ),
            watch=lambda w: robust(w).perturbations,
        ),
    shell:
        SHELL


rule notice_perturbations:
    input:
        samples=reference_samples,
        reference=lambda w: PLAN.extracted(w.audit, audit_of(w).reference, "embeddings"),
        embeddings=lambda w: robust(w).sets("embeddings.npy")[1:],
        summary=f"{RESULTS}/{{audit}}/robustness/summary.csv",
    output:
        table=f"{RESULTS}/{{audit}}/robustness/noticed.csv",
    log:
        f"{LOGS}/notice_perturbations/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "notice:notice_perturbations",
            lambda w: dict(
                choice=robust(w).choice(),
                shift=audit_of(w).shift or {},
                max_drop=robust(w).stage.max_drop,
            ),
        ),
    shell:
        SHELL


rule search_flips:
    input:
        spec=spec_file,
        samples=reference_samples,
        bounds=f"{CACHE}/audits/{{audit}}/robustness/bounds.npz",
        clean=f"{CACHE}/audits/{{audit}}/robustness/sets/clean/outcomes.npz",
    output:
        table=f"{RESULTS}/{{audit}}/robustness/search.csv",
        summary=f"{RESULTS}/{{audit}}/robustness/search_summary.csv",
    log:
        f"{LOGS}/search_flips/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "search:search_flips",
            lambda w: dict(
                choice=robust(w).choice(),
                recipe=robust(w).recipe(robust(w).perturbations),
                search=robust(w).stage.search,
                criteria=robust(w).criteria(),
            ),
            watch=lambda w: robust(w).digest(robust(w).perturbations),
        ),
    shell:
        SHELL


rule replay_samples:
    input:
        spec=spec_file,
        samples=reference_samples,
        outcomes=lambda w: robust(w).sets("outcomes.npz"),
    output:
        failures=f"{RESULTS}/{{audit}}/robustness/failures.csv",
        examples=f"{RESULTS}/{{audit}}/robustness/examples.csv",
        folder=directory(f"{RESULTS}/{{audit}}/robustness/samples"),
    log:
        f"{LOGS}/replay_samples/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "replay:replay_samples",
            lambda w: dict(
                choice=robust(w).choice(),
                recipe=robust(w).recipe(robust(w).perturbations),
                most=robust(w).stage.saved_failures,
            ),
            watch=lambda w: robust(w).digest(robust(w).perturbations),
        ),
    shell:
        SHELL


rule plot_robustness:
    input:
        summary=f"{RESULTS}/{{audit}}/robustness/summary.csv",
        subgroups=f"{RESULTS}/{{audit}}/robustness/subgroups.csv",
        noticed=f"{RESULTS}/{{audit}}/robustness/noticed.csv",
    output:
        accuracy=figure("robustness/accuracy"),
        heat_map=figure("robustness/subgroups"),
        coverage=figure("robustness/coverage"),
    log:
        f"{LOGS}/plot_robustness/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_robustness:plot_robustness", lambda w: dict(max_drop=robust(w).stage.max_drop)),
    shell:
        SHELL


rule plot_examples:
    input:
        examples=f"{RESULTS}/{{audit}}/robustness/examples.csv",
        after=f"{RESULTS}/{{audit}}/robustness/samples",
    output:
        figure=figure("robustness/examples"),
    log:
        f"{LOGS}/plot_examples/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_robustness:plot_examples"),
    shell:
        SHELL
