from studies.regions.design import studied_model

with deferred_imports():
    from studies.regions.figures import plot_preference
    from studies.regions.scoring import score_preference

REGION_AUDITS = STUDIES.audits_by_study["regions"]
REGION_PREDICTIONS = [PLAN.prediction_files(name, AUDITS[name].datasets) for name in REGION_AUDITS]
STUDY_TARGETS.append(f"{RESULTS}/regions/agreement.png")


rule score_preference:
    input:
        preferred=[f"{RESULTS}/{audit}/regions/preferred.csv" for audit in REGION_AUDITS],
        after=[path for files in REGION_PREDICTIONS for path in files.paths()],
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
        models=[studied_model(PLAN.config, name) for name in REGION_AUDITS],
        predictions=REGION_PREDICTIONS,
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
