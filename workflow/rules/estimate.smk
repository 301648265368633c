rule estimate_accuracy:
    input:
        after=evaluated_files,
        sizes=f"{WORK}/shift_sizes.json",
    output:
        table=table("estimates"),
    log:
        f"{LOGS}/estimate_accuracy/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.estimate.jobs:estimate",
            lambda w: dict(evaluated=evaluated(w), reference=audit_of(w).reference),
        ),
    shell:
        SHELL
