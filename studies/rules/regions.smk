with deferred_imports():
    from studies.regions.figures import plot_preference
    from studies.regions.scoring import score_preference

REGION_AUDITS = STUDIES.audits_by_study["regions"]
REGION_DATASETS = [(audit, name) for audit in REGION_AUDITS for name in AUDITS[audit].datasets]
STUDY_TARGETS.append(f"{RESULTS}/regions/agreement.png")


rule score_preference:
    input:
        preferred=[f"{RESULTS}/{audit}/regions/preferred.csv" for audit in REGION_AUDITS],
        specs=[PLAN.spec_file(audit) for audit in REGION_AUDITS],
        samples=[PLAN.samples_file(name) for _, name in REGION_DATASETS],
        scores=[PLAN.extracted_file(audit, name, "scores") for audit, name in REGION_DATASETS],
    output:
        cases=study_table("regions", "cases"),
        agreement=study_table("regions", "agreement"),
        verdicts=verdicts_file("regions"),
    log:
        f"{LOGS}/score_preference/regions.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(score_preference),
        datasets_by_audit={audit: AUDITS[audit].datasets for audit in REGION_AUDITS},
    shell:
        SHELL


rule plot_preference:
    input:
        cases_table=f"{RESULTS}/regions/cases.csv",
        agreement_table=f"{RESULTS}/regions/agreement.csv",
    output:
        cases=study_figure("regions", "cases"),
        agreement=study_figure("regions", "agreement"),
    log:
        f"{LOGS}/plot_preference/regions.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_preference),
    shell:
        SHELL
