with deferred_imports():
    from faultline.stages.estimate.jobs import estimate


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
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(estimate),
        evaluated=evaluated,
        reference=lambda w: audit_of(w).reference,
        embedding=lambda w: scope_of(w).embedding,
    shell:
        SHELL
