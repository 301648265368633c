with deferred_imports():
    from studies.mechanisms.figures import plot_evaluation
    from studies.mechanisms.scoring import score_evaluation
    from studies.mechanisms.simulation import evaluate_mechanisms

MECHANISM_SEEDS = range(SEED, SEED + EXPERIMENTS.mechanisms.seeds)
STUDY_TARGETS.append(f"{RESULTS}/mechanisms/operations.png")


rule evaluate_mechanisms:
    output:
        runs=f"{STUDY_CACHE}/mechanisms/{{seed}}.json",
    log:
        f"{LOGS}/evaluate_mechanisms/{{seed}}.log",
    benchmark:
        f"{LOGS}/evaluate_mechanisms/{{seed}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(evaluate_mechanisms),
        # Without the number of seeds, so that a further one reruns no other.
        experiment=EXPERIMENTS.mechanisms.model_dump(exclude={"seeds"}),
        seed=lambda w: w.seed,
    shell:
        SHELL


rule score_evaluation:
    input:
        runs=[f"{STUDY_CACHE}/mechanisms/{seed}.json" for seed in MECHANISM_SEEDS],
    output:
        table=f"{RESULTS}/mechanisms/runs.csv",
        biases=study_table("mechanisms", "biases"),
        operations=study_table("mechanisms", "operations"),
        verdicts=verdicts_file("mechanisms"),
    log:
        f"{LOGS}/score_evaluation/mechanisms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(score_evaluation),
    shell:
        SHELL


rule plot_evaluation:
    input:
        biases_table=f"{RESULTS}/mechanisms/biases.csv",
        operations_table=f"{RESULTS}/mechanisms/operations.csv",
    output:
        biases=study_figure("mechanisms", "biases"),
        operations=study_figure("mechanisms", "operations"),
    log:
        f"{LOGS}/plot_evaluation/mechanisms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_evaluation),
    shell:
        SHELL
