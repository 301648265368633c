from faultline.stages.regions.config import Drawing, Grid
from faultline.stages.regions.planning import MAP_CALLS, scoring_calls, triplet_shards

with deferred_imports():
    from faultline.stages.regions.jobs.maps import map_regions
    from faultline.stages.regions.jobs.plot import plot_regions
    from faultline.stages.regions.jobs.sample import sample_regions
    from faultline.stages.regions.jobs.score import join_regions, score_regions
    from faultline.stages.regions.jobs.summarise import check_over_prediction, summarise_regions
    from faultline.stages.regions.jobs.triplets import generate_triplets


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
        job=job(generate_triplets),
        drawing=lambda w: audit_of(w).regions.model_dump(include=set(Drawing.model_fields)),
        decision=lambda w: PLAN.naming(w.audit),
        seed=SEED,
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
        job=job(score_regions, model_calls=lambda w: scoring_calls(PLAN, scope_of(w), w.shard)),
        grid=grid_of,
        span=lambda w: triplet_shards(PLAN, scope_of(w)).span(w.shard),
        decision=decision_of,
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
        job=job(sample_regions, model_calls=lambda w: scoring_calls(PLAN, scope_of(w))),
        grid=grid_of,
        decision=decision_of,
        seed=SEED,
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
        job=job(join_regions),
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
        job=job(summarise_regions),
        adaptive=stops_early,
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
        job=job(check_over_prediction),
        evaluated=evaluated_candidates,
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
        job=job(map_regions, model_calls=lambda w: MAP_CALLS),
        decision=decision_of,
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
        job=job(plot_regions),
    shell:
        SHELL
