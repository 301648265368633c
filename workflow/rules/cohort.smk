with deferred_imports():
    from faultline.stages.cohort.jobs import describe_cohort


include: "functions/cohort.smk"


rule describe_cohort:
    input:
        after=prediction_paths,
        user_files=user_files(selective_tables),
    output:
        cohort=table("cohort"),
        flow=table("flow"),
    log:
        f"{LOGS}/describe_cohort/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(describe_cohort, reads=selective_tables),
        prediction_files=prediction_files,
        selective=selective_datasets,
    shell:
        SHELL
