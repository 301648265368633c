rule generate_triplets:
    input:
        samples=reference_samples,
    output:
        drawn=f"{CACHE}/audits/{{audit}}/triplets.json",
        triplets=f"{RESULTS}/{{audit}}/regions/triplets.csv",
        groups=f"{RESULTS}/{{audit}}/regions/groups.csv",
    log:
        f"{LOGS}/generate_triplets/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "triplets:generate_triplets",
            lambda w: dict(
                drawing=audit_of(w).regions.model_dump(include=set(Drawing.model_fields)),
                decision=PLAN.naming(w.audit),
                seed=SEED,
            ),
        ),
    shell:
        SHELL


rule score_regions_shard:
    input:
        spec=spec_file,
        sources=reference_sources,
        drawn=f"{CACHE}/audits/{{audit}}/triplets.json",
    output:
        scored=f"{CACHE}/audits/{{audit}}/regions/shards/{{shard}}/scored.npy",
    log:
        f"{LOGS}/score_regions_shard/{{audit}}@{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "score_regions:score_regions",
            lambda w: dict(
                grid=audit_of(w).regions.model_dump(include=set(Grid.model_fields)),
                span=span_of("regions", w),
                decision=decision_of(w),
            ),
        ),
    shell:
        SHELL


rule score_regions:
    input:
        drawn=f"{CACHE}/audits/{{audit}}/triplets.json",
        parts=shard_files("regions", "regions", "scored.npy"),
    output:
        shares=f"{CACHE}/audits/{{audit}}/shares.npy",
        table=f"{RESULTS}/{{audit}}/regions/composition.csv",
    log:
        f"{LOGS}/score_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("score_regions:join_regions"),
    shell:
        SHELL


rule summarise_regions:
    input:
        drawn=f"{CACHE}/audits/{{audit}}/triplets.json",
        shares=f"{CACHE}/audits/{{audit}}/shares.npy",
    output:
        summary=f"{RESULTS}/{{audit}}/regions/summary.csv",
        preferred=f"{RESULTS}/{{audit}}/regions/preferred.csv",
    log:
        f"{LOGS}/summarise_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("summarise_regions:summarise_regions"),
    shell:
        SHELL


rule check_over_prediction:
    input:
        spec=spec_file,
        samples=samples_of(scored_candidates),
        scores=extracted("scores", scored_candidates),
        preferred=f"{RESULTS}/{{audit}}/regions/preferred.csv",
    output:
        table=f"{RESULTS}/{{audit}}/regions/over_prediction.csv",
    log:
        f"{LOGS}/check_over_prediction/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "over_prediction:check_over_prediction",
            lambda w: dict(decision=decision_of(w), candidates=scored_candidates(w)),
        ),
    shell:
        SHELL


rule map_regions:
    input:
        spec=spec_file,
        sources=reference_sources,
        drawn=f"{CACHE}/audits/{{audit}}/triplets.json",
        shares=f"{CACHE}/audits/{{audit}}/shares.npy",
    output:
        maps=f"{RESULTS}/{{audit}}/regions/maps.csv",
        sheet=f"{RESULTS}/{{audit}}/regions/virtual_images.csv",
        pictures=f"{CACHE}/audits/{{audit}}/virtual_images.npy",
    log:
        f"{LOGS}/map_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job("map_regions:map_regions", lambda w: dict(decision=decision_of(w))),
    shell:
        SHELL


rule plot_regions:
    input:
        summary=f"{RESULTS}/{{audit}}/regions/summary.csv",
        maps=f"{RESULTS}/{{audit}}/regions/maps.csv",
        sheet=f"{RESULTS}/{{audit}}/regions/virtual_images.csv",
        pictures=f"{CACHE}/audits/{{audit}}/virtual_images.npy",
    output:
        composition=figure("regions/composition"),
        share_correct=figure("regions/share_correct"),
        region_maps=figure("regions/maps"),
        virtual_images=figure("regions/virtual_images"),
    log:
        f"{LOGS}/plot_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_regions:plot_regions"),
    shell:
        SHELL
