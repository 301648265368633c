STUDY_TABLES = (
    "comparison typicality rules contrasts tree implicit_errors concepts terms waiting ledger status"
).split()


rule map_saliency_shard:
    input:
        spec=spec_file,
        samples=reference_samples,
        scores=lambda w: PLAN.extracted(w.audit, audit_of(w).reference, "scores"),
    output:
        cases=f"{CACHE}/audits/{{audit}}/mechanisms/shards/{{shard}}/cases.json",
        pictures=f"{CACHE}/audits/{{audit}}/mechanisms/shards/{{shard}}/pictures.npy",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/shards/{{shard}}/maps.npy",
        table=f"{CACHE}/audits/{{audit}}/mechanisms/shards/{{shard}}/rows.json",
    log:
        f"{LOGS}/map_saliency_shard/{{audit}}@{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "saliency:map_saliency",
            lambda w: dict(
                viewing=inquiring(w).viewing(),
                decision=decision_of(w),
                seed=SEED,
                span=span_of("saliency", w),
            ),
        ),
    shell:
        SHELL


rule map_saliency:
    input:
        case_parts=shard_files("saliency", "mechanisms", "cases.json"),
        picture_parts=shard_files("saliency", "mechanisms", "pictures.npy"),
        map_parts=shard_files("saliency", "mechanisms", "maps.npy"),
        table_parts=shard_files("saliency", "mechanisms", "rows.json"),
    output:
        cases=f"{CACHE}/audits/{{audit}}/mechanisms/cases.json",
        pictures=f"{CACHE}/audits/{{audit}}/mechanisms/pictures.npy",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/maps.npy",
        table=f"{RESULTS}/{{audit}}/mechanisms/saliency.csv",
    log:
        f"{LOGS}/map_saliency/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("saliency:join_saliency"),
    shell:
        SHELL


rule propose_concepts:
    input:
        spec=spec_file,
        cases=f"{CACHE}/audits/{{audit}}/mechanisms/cases.json",
        pictures=f"{CACHE}/audits/{{audit}}/mechanisms/pictures.npy",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/maps.npy",
    output:
        table=f"{RESULTS}/{{audit}}/mechanisms/proposals.csv",
        patches=f"{RESULTS}/{{audit}}/mechanisms/patches.csv",
    log:
        f"{LOGS}/propose_concepts/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job("propose:propose_concepts", lambda w: dict(count=inquiring(w).stage.proposals)),
    shell:
        SHELL


rule measure_outside:
    input:
        spec=spec_file,
        samples=reference_samples,
        cases=f"{CACHE}/audits/{{audit}}/mechanisms/cases.json",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/maps.npy",
    output:
        table=f"{RESULTS}/{{audit}}/mechanisms/outside.csv",
    log:
        f"{LOGS}/measure_outside/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("outside:measure_outside", watch=lambda w: inquiring(w).masks_digest()),
    shell:
        SHELL


rule plan_purchase:
    input:
        cases=lambda w: inquiring(w).casebook(),
    output:
        plan=f"{RESULTS}/{{audit}}/mechanisms/plan.csv",
    log:
        f"{LOGS}/plan_purchase/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "study:plan_purchase",
            lambda w: inquiring(w).study(),
            watch=lambda w: audit_of(w).model or inquiring(w).answers_digest(),
        ),
    shell:
        SHELL


rule simulate_workers:
    input:
        spec=spec_file,
        cases=f"{CACHE}/audits/{{audit}}/mechanisms/cases.json",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/maps.npy",
        after=lambda w: [
            f"{RESULTS}/{w.audit}/mechanisms/plan.csv",
            *PLAN.generated_files(audit_of(w).reference),
        ],
    output:
        answers=f"{CACHE}/audits/{{audit}}/mechanisms/simulated.json",
    log:
        f"{LOGS}/simulate_workers/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "simulate:simulate_workers",
            lambda w: dict(
                inquiry=inquiring(w).stage.inquiry(),
                simulated=inquiring(w).stage.simulated,
                seed=SEED,
            ),
            watch=lambda w: inquiring(w).truth_digest(),
        ),
    shell:
        SHELL


rule compare_mechanisms:
    input:
        cases=lambda w: inquiring(w).casebook(),
        simulated=lambda w: inquiring(w).simulated_answers(),
    output:
        tables=[f"{RESULTS}/{{audit}}/mechanisms/{name}.csv" for name in STUDY_TABLES],
    log:
        f"{LOGS}/compare_mechanisms/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "study:compare_mechanisms",
            lambda w: inquiring(w).study() | dict(names=STUDY_TABLES),
            watch=lambda w: inquiring(w).answers_digest(),
        ),
    shell:
        SHELL


rule plot_comparison:
    input:
        table=f"{RESULTS}/{{audit}}/mechanisms/comparison.csv",
    output:
        figure=figure("mechanisms/comparison"),
    log:
        f"{LOGS}/plot_comparison/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_mechanisms:plot_comparison"),
    shell:
        SHELL


rule plot_saliency:
    input:
        pictures=f"{CACHE}/audits/{{audit}}/mechanisms/pictures.npy",
        maps=f"{CACHE}/audits/{{audit}}/mechanisms/maps.npy",
        tables=[
            f"{RESULTS}/{{audit}}/mechanisms/{name}.csv"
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
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_mechanisms:plot_saliency"),
    shell:
        SHELL
