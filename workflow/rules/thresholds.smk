with deferred_imports():
    from faultline.stages.thresholds.figures import plot_thresholds
    from faultline.stages.thresholds.jobs import sweep_thresholds


rule sweep_thresholds:
    input:
        after=prediction_paths,
    output:
        thresholds=table("thresholds"),
        predictive=table("predictive_values"),
        declining=table("declining"),
    log:
        f"{LOGS}/sweep_thresholds/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(sweep_thresholds),
        prediction_files=prediction_files,
        per_id=lambda w: audit_of(w).per_id,
        prevalence=lambda w: audit_of(w).prevalence,
    shell:
        SHELL


rule plot_thresholds:
    input:
        table=result("thresholds.csv"),
    output:
        figure=figure("thresholds"),
    log:
        f"{LOGS}/plot_thresholds/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_thresholds),
    shell:
        SHELL
