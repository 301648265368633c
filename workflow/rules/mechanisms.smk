from faultline.stages.mechanisms.plan import MechanismsPlan, preview as saliency_preview
from faultline.stages.mechanisms.stage import STUDY_TABLES

with deferred_imports():
    from faultline.stages.mechanisms.figures import plot_comparison, plot_saliency
    from faultline.stages.mechanisms.jobs import (
        compare_mechanisms,
        join_saliency,
        map_saliency,
        measure_outside,
        plan_purchase,
        propose_concepts,
    )
    from faultline.stages.mechanisms.model_worker import answer_by_model


include: "functions/mechanisms.smk"


rule map_saliency_shard:
    input:
        spec=spec_file,
        samples=reference_samples,
        scores=lambda w: PLAN.extracted_file(w.audit, audit_of(w).reference, "scores"),
        after=decision_files,
    output:
        image_set=f"{WORK}/mechanisms/shards/{{shard}}/image_set.json",
        pictures=f"{WORK}/mechanisms/shards/{{shard}}/pictures.npy",
        maps=f"{WORK}/mechanisms/shards/{{shard}}/maps.npy",
        rows_file=f"{WORK}/mechanisms/shards/{{shard}}/rows.json",
    log:
        f"{LOGS}/map_saliency_shard/{{audit}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/map_saliency_shard/{{audit}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            map_saliency,
            # Not watched, because a new answer is about an image that has its map already.
            unwatched=lambda w: dict(annotated=mechanisms_plan(w).annotated_images()),
            model_calls=saliency_calls_per_shard,
        ),
        settings=lambda w: mechanisms_plan(w).saliency_settings(),
        decision=decision_of,
        seed=SEED,
        span=lambda w: mechanisms_plan(w).shards.span(w.shard),
    shell:
        SHELL


rule map_saliency:
    input:
        image_set_parts=saliency_shard_files("image_set.json"),
        picture_parts=saliency_shard_files("pictures.npy"),
        map_parts=saliency_shard_files("maps.npy"),
        table_parts=saliency_shard_files("rows.json"),
    output:
        image_set=f"{WORK}/mechanisms/image_set.json",
        pictures=f"{WORK}/mechanisms/pictures.npy",
        maps=f"{WORK}/mechanisms/maps.npy",
        table=table("mechanisms/saliency"),
    log:
        f"{LOGS}/map_saliency/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(join_saliency),
    shell:
        SHELL


rule propose_concepts:
    input:
        spec=spec_file,
        image_set=f"{WORK}/mechanisms/image_set.json",
        pictures=f"{WORK}/mechanisms/pictures.npy",
        maps=f"{WORK}/mechanisms/maps.npy",
    output:
        table=table("mechanisms/proposals"),
        patches=table("mechanisms/patches"),
    log:
        f"{LOGS}/propose_concepts/{{audit}}.log",
    benchmark:
        f"{LOGS}/propose_concepts/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(propose_concepts),
        n_proposals=lambda w: mechanisms_plan(w).settings.proposals,
    shell:
        SHELL


rule measure_outside:
    input:
        spec=spec_file,
        samples=reference_samples,
        image_set=f"{WORK}/mechanisms/image_set.json",
        maps=f"{WORK}/mechanisms/maps.npy",
    output:
        table=table("mechanisms/outside"),
    log:
        f"{LOGS}/measure_outside/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(measure_outside, reads=reference_masks),
    shell:
        SHELL


rule answer_by_model:
    input:
        regions=result("describe/regions.csv"),
        image_set=f"{WORK}/mechanisms/image_set.json",
        maps=f"{WORK}/mechanisms/maps.npy",
    output:
        answers=f"{WORK}/mechanisms/model_answers.json",
    log:
        f"{LOGS}/answer_by_model/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(answer_by_model),
    shell:
        SHELL


rule plan_purchase:
    input:
        image_set=lambda w: mechanisms_plan(w).saliency_files("image_set.json"),
    output:
        plan=table("mechanisms/plan"),
    log:
        f"{LOGS}/plan_purchase/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plan_purchase, watch=imported_answers_digest),
        settings=mechanisms_study_settings,
        store=lambda w: mechanisms_plan(w).store_to_read(),
    shell:
        SHELL


rule compare_mechanisms:
    input:
        image_set=lambda w: mechanisms_plan(w).saliency_files("image_set.json"),
        simulated=lambda w: mechanisms_plan(w).simulated_answer_files(),
        by_model=lambda w: mechanisms_plan(w).model_answer_files(),
        spec=scoring_spec,
        pictures=lambda w: mechanisms_plan(w).saliency_files("pictures.npy"),
        after=lambda w: decision_files(w) if audit_of(w).model else [],
    output:
        tables=[table(f"mechanisms/{name}") for name in STUDY_TABLES],
    log:
        f"{LOGS}/compare_mechanisms/{{audit}}.log",
    benchmark:
        f"{LOGS}/compare_mechanisms/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=lambda w: gpus(w) if audit_of(w).model else 0,
    params:
        job=job(compare_mechanisms, watch=lambda w: mechanisms_plan(w).answers_digest()),
        settings=mechanisms_study_settings,
        store=lambda w: mechanisms_plan(w).store_to_read(),
        decision=lambda w: decision_of(w) if audit_of(w).model else None,
    shell:
        SHELL


rule plot_comparison:
    input:
        table=result("mechanisms/comparison.csv"),
    output:
        figure=figure("mechanisms/comparison"),
    log:
        f"{LOGS}/plot_comparison/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_comparison),
    shell:
        SHELL


rule plot_saliency:
    input:
        pictures=f"{WORK}/mechanisms/pictures.npy",
        maps=f"{WORK}/mechanisms/maps.npy",
        saliency_table=result("mechanisms/saliency.csv"),
        proposals_table=result("mechanisms/proposals.csv"),
        patches_table=result("mechanisms/patches.csv"),
        implicit_errors_table=result("mechanisms/implicit_errors.csv"),
    output:
        saliency=figure("mechanisms/saliency"),
        proposals=figure("mechanisms/proposals"),
        implicit_errors=figure("mechanisms/implicit_errors"),
    log:
        f"{LOGS}/plot_saliency/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_saliency),
    shell:
        SHELL
