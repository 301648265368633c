from faultline.stages.requirements.plan import resolve_requirements

with deferred_imports():
    from faultline.stages.requirements.jobs import judge_requirements


include: "functions/requirements.smk"


rule judge_requirements:
    input:
        performance=result("performance.csv"),
        classes=result("classes.csv"),
        labelled_measures=labelled_measures_if_any,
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
    shell:
        SHELL
