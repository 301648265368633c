from faultline.stages.mechanisms.planning import MechanismsPlan, preview as saliency_preview
from faultline.stages.mechanisms.stage import STUDY_TABLES

with deferred_imports():
    from faultline.stages.mechanisms.jobs.outside import measure_outside
    from faultline.stages.mechanisms.jobs.plot import plot_comparison, plot_saliency
    from faultline.stages.mechanisms.jobs.propose import propose_concepts
    from faultline.stages.mechanisms.jobs.saliency import join_saliency, map_saliency
    from faultline.stages.mechanisms.jobs.study import compare_mechanisms, plan_purchase


inquiring = lambda w: MechanismsPlan(PLAN, scope_of(w))
saliency_parts = lambda file: lambda w: inquiring(w).shards.files(inquiring(w).folder, file)


rule map_saliency_shard:
    input:
        spec=spec_file,
        samples=reference_samples,
        scores=lambda w: PLAN.extracted(w.audit, audit_of(w).reference, "scores"),
        after=decision_files,
    output:
        cases=f"{WORK}/mechanisms/shards/{{shard}}/cases.json",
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
            unwatched=lambda w: dict(answered=inquiring(w).answered_images()),
            model_calls=lambda w: saliency_preview(PLAN, scope_of(w), None).model_calls
            // len(saliency_parts("")(w)),
        ),
        viewing=lambda w: inquiring(w).viewing(),
        decision=decision_of,
        seed=SEED,
        span=lambda w: inquiring(w).shards.span(w.shard),
    shell:
        SHELL


rule map_saliency:
    input:
        case_parts=saliency_parts("cases.json"),
        picture_parts=saliency_parts("pictures.npy"),
        map_parts=saliency_parts("maps.npy"),
        table_parts=saliency_parts("rows.json"),
    output:
        cases=f"{WORK}/mechanisms/cases.json",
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
        cases=f"{WORK}/mechanisms/cases.json",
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
        n_proposals=lambda w: inquiring(w).stage.proposals,
    shell:
        SHELL


rule measure_outside:
    input:
        spec=spec_file,
        samples=reference_samples,
        cases=f"{WORK}/mechanisms/cases.json",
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
        job=job(measure_outside, reads=lambda w: inquiring(w).masks()),
    shell:
        SHELL


rule plan_purchase:
    input:
        cases=lambda w: inquiring(w).casebook(),
    output:
        plan=table("mechanisms/plan"),
    log:
        f"{LOGS}/plan_purchase/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plan_purchase, watch=lambda w: audit_of(w).model or inquiring(w).answers_digest()),
        inquiry=lambda w: inquiring(w).stage.inquiry(),
        store=lambda w: inquiring(w).study()["store"],
    shell:
        SHELL


rule compare_mechanisms:
    input:
        cases=lambda w: inquiring(w).casebook(),
        simulated=lambda w: inquiring(w).simulated_answers(),
        spec=scoring_spec,
        pictures=lambda w: [f"{inquiring(w).folder}/pictures.npy"] if audit_of(w).model else [],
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
        job=job(compare_mechanisms, watch=lambda w: inquiring(w).answers_digest()),
        inquiry=lambda w: inquiring(w).stage.inquiry(),
        store=lambda w: inquiring(w).study()["store"],
        decision=lambda w: audit_of(w).model and decision_of(w),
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
        tables=[
            result(f"mechanisms/{name}.csv")
            for name in ("saliency", "proposals", "patches", "implicit_errors")
        ],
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
