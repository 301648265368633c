from faultline.stages.requirements.planning import with_classes


rule judge_requirements:
    input:
        performance=result("performance.csv"),
        classes=result("classes.csv"),
        drawn=lambda w: (
            [f"{RESULTS}/{w.audit}/labelled_measures.csv"] if audit_of(w).labelling else []
        ),
    output:
        table=table("requirements"),
    log:
        f"{LOGS}/judge_requirements/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "stages.requirements.jobs:judge_requirements",
            lambda w: dict(requirements=with_classes(PLAN, scope_of(w))),
        ),
    shell:
        SHELL
