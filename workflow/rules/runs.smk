with deferred_imports():
    from faultline.stages.runs.spread import measure_runs


include: "functions/runs.smk"


rule measure_runs:
    input:
        after=lambda w: [path for files in files_of_runs(w).values() for path in files.paths()],
    output:
        runs=table("runs"),
        spread=table("spread"),
        agreement=table("run_agreement"),
    log:
        f"{LOGS}/measure_runs/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_runs),
        models=files_of_runs,
        by=lambda w: audit_of(w).runs.by,
        per_id=lambda w: audit_of(w).per_id,
    shell:
        SHELL
