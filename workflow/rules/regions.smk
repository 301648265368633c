from faultline.stages.regions.plan import (
    MAX_MAP_CALLS,
    narrow_settings,
    scoring_calls,
    triplet_shards,
)
from faultline.stages.regions.stage import VIRTUAL_IMAGES_FILE, Drawing, Grid

with deferred_imports():
    from faultline.stages.regions.figures import plot_regions
    from faultline.stages.regions.jobs import (
        check_over_prediction,
        generate_triplets,
        join_regions,
        map_regions,
        sample_regions,
        score_regions,
        summarise_regions,
    )


include: "functions/regions.smk"


rule generate_triplets:
    input:
        samples=reference_samples,
    output:
        drawn=f"{WORK}/triplets.json",
        corners_table=table("regions/triplets"),
        groups_table=table("regions/groups"),
    log:
        f"{LOGS}/generate_triplets/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(generate_triplets),
        drawing=lambda w: narrow_settings(scope_of(w), Drawing),
        decision=lambda w: PLAN.label_decision(w.audit),
        seed=SEED,
    shell:
        SHELL


rule score_regions_shard:
    input:
        spec=spec_file,
        sources=triplet_sources,
        drawn=f"{WORK}/triplets.json",
        after=decision_files,
    output:
        compositions=f"{WORK}/regions/shards/{{shard}}/scored.npy",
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
        grid=region_grid,
        span=lambda w: triplet_shards(PLAN, scope_of(w)).span(w.shard),
        decision=decision_of,
    shell:
        SHELL


rule sample_regions:
    input:
        spec=spec_file,
        sources=triplet_sources,
        drawn=f"{WORK}/triplets.json",
        after=decision_files,
    output:
        compositions=f"{WORK}/regions/sampled.npy",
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
        grid=region_grid,
        decision=decision_of,
        seed=SEED,
    shell:
        SHELL


rule score_regions:
    input:
        drawn=f"{WORK}/triplets.json",
        shards=composition_shards,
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
        adaptive=samples_triplets_adaptively,
    shell:
        SHELL


rule check_over_prediction:
    input:
        after=lambda w: over_prediction_candidates(w).paths(),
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
        prediction_files=over_prediction_candidates,
    shell:
        SHELL


rule map_regions:
    input:
        spec=spec_file,
        sources=triplet_sources,
        drawn=f"{WORK}/triplets.json",
        shares=f"{WORK}/shares.npy",
        after=decision_files,
    output:
        maps=table("regions/maps"),
        sheet=table("regions/virtual_images"),
        sheet_images=f"{WORK}/{VIRTUAL_IMAGES_FILE}",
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
        job=job(map_regions, model_calls=lambda w: MAX_MAP_CALLS),
        decision=decision_of,
    shell:
        SHELL


rule plot_regions:
    input:
        summary=result("regions/summary.csv"),
        maps=result("regions/maps.csv"),
        sheet=result("regions/virtual_images.csv"),
        sheet_images=f"{WORK}/{VIRTUAL_IMAGES_FILE}",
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
