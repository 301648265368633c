from faultline.stages.requirements.planning import with_classes

with deferred_imports():
    from faultline.stages.requirements.jobs import judge_requirements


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
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(judge_requirements),
        requirements=lambda w: with_classes(PLAN, scope_of(w)),
    shell:
        SHELL
