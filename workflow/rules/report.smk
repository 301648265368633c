rule record_provenance:
    input:
        spec=lambda w: [spec_file(w)] if scored_datasets(w) else [],
        samples=samples_of(lambda w: audit_of(w).datasets),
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
        warning=warning_files,
        after=reported_files,
    output:
        report=LAYOUT.report("{audit}"),
        verdicts=LAYOUT.verdicts("{audit}"),
    log:
        f"{LOGS}/write_report/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("report:write_report", lambda w: dict(audit=w.audit)),
    shell:
        SHELL
