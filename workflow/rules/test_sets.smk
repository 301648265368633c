from faultline.stages.test_sets.plan import logs_to_search, stored_files

with deferred_imports():
    from faultline.stages.test_sets.jobs import judge_test_sets


include: "functions/test_sets.smk"


rule judge_test_sets:
    input:
        spec=scoring_spec,
        after=lambda w: searched_logs(w).paths() + decision_files(w),
    output:
        sets=table("test_sets"),
        cases=table("test_cases"),
    log:
        f"{LOGS}/judge_test_sets/{{audit}}.log",
    benchmark:
        f"{LOGS}/judge_test_sets/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(judge_test_sets, reads=lambda w: stored_files(PLAN, scope_of(w))),
        folders=lambda w: audit_of(w).test_sets,
        decision=decision_of,
        log_files=searched_logs,
        logs=lambda w: {name: DATASETS[name] for name in searched_logs(w).files},
        prediction_columns=PLAN.config.prediction_columns(),
    shell:
        SHELL
