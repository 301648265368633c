from faultline.stages.regions.config import Drawing, Grid
from faultline.stages.regions.planning import MAP_CALLS, scoring_calls, triplet_shards

reference_sources = lambda w: PLAN.sources_file(audit_of(w).reference)
evaluated_candidates = lambda w: PLAN.evaluated(w.audit, scope_of(w).scored_candidates)
grid_of = lambda w: audit_of(w).regions.model_dump(include=set(Grid.model_fields))
stops_early = lambda w: audit_of(w).regions.sampling == "adaptive"
scored_parts = lambda w: (
    [f"{LAYOUT.work(w.audit)}/regions/sampled.npy"]
    if stops_early(w)
    else triplet_shards(PLAN, scope_of(w)).files(f"{LAYOUT.work(w.audit)}/regions", "scored.npy")
)


rule generate_triplets:
    input:
        samples=reference_samples,
    output:
        drawn=f"{WORK}/triplets.json",
        triplets=table("regions/triplets"),
        groups=table("regions/groups"),
    log:
        f"{LOGS}/generate_triplets/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "stages.regions.jobs.triplets:generate_triplets",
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
        drawn=f"{WORK}/triplets.json",
        after=decision_files,
    output:
        scored=f"{WORK}/regions/shards/{{shard}}/scored.npy",
    log:
        f"{LOGS}/score_regions_shard/{{audit}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/score_regions_shard/{{audit}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            "stages.regions.jobs.score:score_regions",
            lambda w: dict(
                grid=grid_of(w),
                span=triplet_shards(PLAN, scope_of(w)).span(w.shard),
                decision=decision_of(w),
            ),
            calls=lambda w: scoring_calls(PLAN, scope_of(w), w.shard),
        ),
    shell:
        SHELL


rule sample_regions:
    input:
        spec=spec_file,
        sources=reference_sources,
        drawn=f"{WORK}/triplets.json",
        after=decision_files,
    output:
        scored=f"{WORK}/regions/sampled.npy",
    log:
        f"{LOGS}/sample_regions/{{audit}}.log",
    benchmark:
        f"{LOGS}/sample_regions/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            "stages.regions.jobs.sample:sample_regions",
            lambda w: dict(grid=grid_of(w), decision=decision_of(w), seed=SEED),
            calls=lambda w: scoring_calls(PLAN, scope_of(w)),
        ),
    shell:
        SHELL


rule score_regions:
    input:
        drawn=f"{WORK}/triplets.json",
        parts=scored_parts,
    output:
        shares=f"{WORK}/shares.npy",
        table=table("regions/composition"),
    log:
        f"{LOGS}/score_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("stages.regions.jobs.score:join_regions"),
    shell:
        SHELL


rule summarise_regions:
    input:
        drawn=f"{WORK}/triplets.json",
        shares=f"{WORK}/shares.npy",
    output:
        summary=table("regions/summary"),
        preferred=table("regions/preferred"),
    log:
        f"{LOGS}/summarise_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "stages.regions.jobs.summarise:summarise_regions",
            lambda w: dict(adaptive=stops_early(w)),
        ),
    shell:
        SHELL


rule check_over_prediction:
    input:
        after=lambda w: evaluated_candidates(w).paths(),
        preferred=result("regions/preferred.csv"),
    output:
        table=table("regions/over_prediction"),
    log:
        f"{LOGS}/check_over_prediction/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.regions.jobs.summarise:check_over_prediction",
            lambda w: dict(evaluated=evaluated_candidates(w)),
        ),
    shell:
        SHELL


rule map_regions:
    input:
        spec=spec_file,
        sources=reference_sources,
        drawn=f"{WORK}/triplets.json",
        shares=f"{WORK}/shares.npy",
        after=decision_files,
    output:
        maps=table("regions/maps"),
        sheet=table("regions/virtual_images"),
        pictures=f"{WORK}/virtual_images.npy",
    log:
        f"{LOGS}/map_regions/{{audit}}.log",
    benchmark:
        f"{LOGS}/map_regions/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            "stages.regions.jobs.maps:map_regions",
            lambda w: dict(decision=decision_of(w)),
            calls=lambda w: MAP_CALLS,
        ),
    shell:
        SHELL


rule plot_regions:
    input:
        summary=result("regions/summary.csv"),
        maps=result("regions/maps.csv"),
        sheet=result("regions/virtual_images.csv"),
        pictures=f"{WORK}/virtual_images.npy",
    output:
        composition=figure("regions/composition"),
        share_correct=figure("regions/share_correct"),
        region_maps=figure("regions/maps"),
        virtual_images=figure("regions/virtual_images"),
    log:
        f"{LOGS}/plot_regions/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("stages.regions.jobs.plot:plot_regions"),
    shell:
        SHELL
