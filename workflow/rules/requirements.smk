from faultline.stages.requirements.plan import Basis, resolve_requirements

with deferred_imports():
    from faultline.stages.requirements.jobs import judge_requirements


include: "functions/requirements.smk"


rule judge_requirements:
    input:
        performance=lambda w: counted_table(w, "performance"),
        classes=lambda w: counted_table(w, "classes"),
        predictive_values=result("predictive_values.csv"),
        risk_calibration=result("risk_calibration.csv"),
        cohort=result("cohort.csv"),
        labelled_measures=output_if_made("labelled_measures.csv"),
    output:
        table=table("requirements"),
    log:
        f"{LOGS}/judge_requirements/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(judge_requirements),
        requirements=lambda w: resolve_requirements(PLAN, scope_of(w)),
        basis=lambda w: Basis.of(scope_of(w)),
    shell:
        SHELL
