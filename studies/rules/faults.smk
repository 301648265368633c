with deferred_imports():
    from studies.faults.figures import plot_faults
    from studies.faults.scoring import score_faults

FAULT_AUDITS = STUDIES.audits_by_study["faults"]
STUDY_TARGETS.append(f"{RESULTS}/faults/recall.png")


rule score_faults:
    input:
        findings=[f"{RESULTS}/{name}/findings.json" for name in FAULT_AUDITS],
        cases=[f"{LAYOUT.cases}/{name}" for name in FAULT_AUDITS],
        scores=[PLAN.extracted_file(name, f"{name}.candidate", "scores") for name in FAULT_AUDITS],
        specs=[PLAN.spec_file(name) for name in FAULT_AUDITS],
        audit_estimates=[f"{RESULTS}/{name}/estimates.csv" for name in FAULT_AUDITS],
    output:
        audits=f"{RESULTS}/faults/audits.csv",
        recall=study_table("faults", "recall"),
        estimates=study_table("faults", "estimates"),
        verdicts=verdicts_file("faults"),
    log:
        f"{LOGS}/score_faults/faults.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(score_faults),
        experiment=EXPERIMENTS.faults,
        seed=SEED,
    shell:
        SHELL


rule plot_faults:
    input:
        recall_table=f"{RESULTS}/faults/recall.csv",
        audits_table=f"{RESULTS}/faults/audits.csv",
    output:
        recall=study_figure("faults", "recall"),
        estimates=study_figure("faults", "estimates"),
    log:
        f"{LOGS}/plot_faults/faults.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_faults),
    shell:
        SHELL
