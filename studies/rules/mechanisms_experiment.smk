rule evaluate_mechanisms:
    output:
        runs=f"{CACHE}/experiments/mechanisms/{{seed}}.json",
    log:
        f"{LOGS}/evaluate_mechanisms/{{seed}}.log",
    benchmark:
        f"{LOGS}/evaluate_mechanisms/{{seed}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "studies.jobs.evaluate_mechanisms:evaluate_mechanisms",
            lambda w: dict(
                experiment=PLAN.config.experiments.mechanisms.model_dump(exclude={"seeds"}),
                seed=w.seed,
            ),
        ),
    shell:
        SHELL


rule score_evaluation:
    input:
        runs=[
            f"{CACHE}/experiments/mechanisms/{SEED + index}.json"
            for index in range(PLAN.config.experiments.mechanisms.seeds)
        ],
    output:
        table=f"{RESULTS}/mechanisms/runs.csv",
        biases=experiment_files("mechanisms", "biases", "csv", "tex"),
        operations=experiment_files("mechanisms", "operations", "csv", "tex"),
        verdicts=LAYOUT.verdicts("mechanisms"),
    log:
        f"{LOGS}/score_evaluation/mechanisms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.evaluate_mechanisms:score_evaluation"),
    shell:
        SHELL


rule plot_evaluation:
    input:
        tables=[f"{RESULTS}/mechanisms/{name}.csv" for name in ("biases", "operations")],
    output:
        biases=experiment_files("mechanisms", "biases", "png", "pdf"),
        operations=experiment_files("mechanisms", "operations", "png", "pdf"),
    log:
        f"{LOGS}/plot_evaluation/mechanisms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.plot:plot_evaluation"),
    shell:
        SHELL
