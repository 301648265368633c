with deferred_imports():
    from faultline.stages.comparison.jobs import compare_models


rule compare_models:
    input:
        after=both_models_paths,
    output:
        table=table("comparison"),
        samples=table("comparison_samples"),
    log:
        f"{LOGS}/compare_models/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(compare_models),
        prediction_files=prediction_files,
        compared=compared_files,
        margin=lambda w: audit_of(w).compare.margin,
    shell:
        SHELL
