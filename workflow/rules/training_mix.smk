with deferred_imports():
    from faultline.stages.training_mix.jobs import compare_training_mix


rule compare_training_mix:
    input:
        after=lambda w: reference_predictions(w).paths(),
        samples=samples_of(lambda w: scope_of(w).training[:1]),
    output:
        table=table("training_mix"),
    log:
        f"{LOGS}/compare_training_mix/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(compare_training_mix),
        prediction_files=reference_predictions,
        training=lambda w: scope_of(w).training[0],
    shell:
        SHELL
