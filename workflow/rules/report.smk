rule record_provenance:
    input:
        spec=scoring_spec,
        samples=samples_of(lambda w: audit_of(w).datasets),
        generated=lambda w: [
            PLAN.sources_file(name) for name in PLAN.used([w.audit])[1] if PLAN.is_generated(name)
        ],
    output:
        provenance=f"{RESULTS}/{{audit}}/provenance.json",
        skipped=f"{RESULTS}/{{audit}}/skipped.csv",
    log:
        f"{LOGS}/record_provenance/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "provenance:record_provenance",
            lambda w: dict(PLAN.provenance(w.audit), datasets=audit_of(w).datasets),
        ),
    shell:
        SHELL


rule write_report:
    input:
        provenance=f"{RESULTS}/{{audit}}/provenance.json",
        left_out=f"{CACHE}/audits/{{audit}}/unchecked.json",
        spec=scoring_spec,
        samples=samples_of(scored_datasets),
        scores=extracted("scores", scored_datasets),
        rival_spec=lambda w: [f"{CACHE}/models/{name}/spec.json" for name in rivals(w)],
        rival_scores=lambda w: [
            f"{CACHE}/extracted/{model}/{name}/scores.npy"
            for model in rivals(w)
            for name in scored_datasets(w)
        ],
        after=lambda w: [
            f"{RESULTS}/{w.audit}/findings.json",
            *reported_files(w),
            *pictured_files(w),
        ],
    output:
        report=LAYOUT.report("{audit}"),
        verdicts=LAYOUT.verdicts("{audit}"),
    log:
        f"{LOGS}/write_report/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "report:write_report",
            lambda w: dict(
                audit=w.audit,
                decision=scoring_decision(w),
                rival=next((PLAN.decision(w.audit, name) for name in rivals(w)), None),
            ),
        ),
    shell:
        SHELL
