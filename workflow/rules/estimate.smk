rule estimate_accuracy:
    input:
        after=evaluated_files,
        sizes=f"{WORK}/shift_sizes.json",
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
        mixes=lambda w: [f"{RESULTS}/{w.audit}/shift/class_mix.csv"] if audit_of(w).shift else [],
        windows=lambda w: (
            [f"{RESULTS}/{w.audit}/monitor/windows.csv"] if audit_of(w).monitor else []
        ),
    output:
        table=table("estimates"),
        assumptions=table("assumptions"),
    log:
        f"{LOGS}/estimate_accuracy/{{audit}}.log",
    benchmark:
        f"{LOGS}/estimate_accuracy/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.estimate.jobs:estimate",
            lambda w: dict(
                evaluated=evaluated(w),
                reference=audit_of(w).reference,
                embedding=scope_of(w).embedding,
            ),
        ),
    shell:
        SHELL
