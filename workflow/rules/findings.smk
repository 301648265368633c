CONCLUDED_FROM = tuple(
    f"{name}.csv"
    for name in DIAGNOSED
    + "performance preferred over_prediction tests noticed comparison status outside".split()
)


rule diagnose:
    input:
        spec=scoring_spec,
        samples=samples_of(diagnosed_datasets),
        embeddings=extracted("embeddings", diagnosed_datasets),
        scores=extracted("scores", scored_datasets),
    output:
        tables=[f"{RESULTS}/{{audit}}/{name}.csv" for name in DIAGNOSED],
    log:
        f"{LOGS}/diagnose/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
    params:
        **job(
            "diagnose:diagnose",
            lambda w: dict(
                decision=scoring_decision(w),
                datasets=audit_of(w).datasets,
                scored=scored_datasets(w),
                training=PLAN.training(w.audit),
                seed=SEED,
            ),
        ),
    shell:
        SHELL


rule collect_findings:
    input:
        provenance=f"{RESULTS}/{{audit}}/provenance.json",
        warning=warning_files,
        after=lambda w: [file for file in reported_files(w) if file.endswith(CONCLUDED_FROM)],
    output:
        findings=f"{RESULTS}/{{audit}}/findings.json",
        left_out=f"{CACHE}/audits/{{audit}}/unchecked.json",
    log:
        f"{LOGS}/collect_findings/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("findings:collect_findings", lambda w: dict(audit=w.audit)),
    shell:
        SHELL
