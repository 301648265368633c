from faultline.stages.probes.plan import planned_probes

with deferred_imports():
    from faultline.stages.probes.jobs import run_probes


include: "functions/probes.smk"


rule run_probes:
    input:
        after=lambda w: reference_predictions(w).paths() + pair_predictions(w).paths(),
    output:
        results=table("probes/results"),
        cases=table("probes/cases"),
        examples=f"{WORK}/probes/examples.json",
        failures=f"{WORK}/probes/failures.json",
    log:
        f"{LOGS}/run_probes/{{audit}}.log",
    benchmark:
        f"{LOGS}/run_probes/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(run_probes, model_calls=lambda w: audit_of(w).probes.calls),
        probes=lambda w: planned_probes(PLAN, scope_of(w)),
        prediction_files=reference_predictions,
        pair_files=pair_predictions,
        calls=lambda w: audit_of(w).probes.calls,
        seed=SEED,
    shell:
        SHELL
