from faultline.config.verdicts import Compare

compare_of = lambda w: audit_of(w).compare or Compare(model=audit_of(w).rival)


rule compare_models:
    input:
        after=both_evaluated,
    output:
        table=table("comparison"),
        samples=table("comparison_samples"),
    log:
        f"{LOGS}/compare_models/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.comparison.jobs:compare_models",
            lambda w: dict(evaluated=evaluated(w), rival=rival(w), margin=compare_of(w).margin),
        ),
    shell:
        SHELL
