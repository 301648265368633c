from studies.trials.catalogue import PARTS, folders_of


wildcard_constraints:
    trials="|".join(PARTS),
    part=r"[a-z_]+",
    domain=r"[a-z_]+",


trial_folders = lambda w: folders_of(PLAN.config, w.domain)
trial_module = lambda w: [f"studies.trials.{w.part}"]


rule run_benchmark_trials:
    input:
        after=lambda w: list(filter(PLAN.is_written, trial_folders(w).values())),
    output:
        rows=f"{CACHE}/experiments/{{trials}}/{{part}}/{{domain}}.json",
    log:
        f"{LOGS}/run_benchmark_trials/{{trials}}@{{part}}@{{domain}}.log",
    benchmark:
        f"{LOGS}/run_benchmark_trials/{{trials}}@{{part}}@{{domain}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "studies.jobs.trials:run_trials",
            lambda w: dict(
                part=w.part,
                domain=w.domain,
                folders=trial_folders(w),
                seeds=list(range(SEED, SEED + getattr(EXPERIMENTS, w.trials).seeds)),
            ),
            reads=lambda w: PLAN.own_data(trial_folders(w)),
            imports=trial_module,
        ),
    shell:
        SHELL


rule score_trials:
    input:
        rows=lambda w: [
            f"{CACHE}/experiments/{w.trials}/{part}/{domain}.json"
            for part, domain in PLAN.trials[w.trials]
            if part == w.part
        ],
    output:
        runs=f"{RESULTS}/{{trials}}/runs/{{part}}.csv",
        summary=experiment_files("{trials}", "tables/{part}", "csv", "tex"),
        said=f"{CACHE}/experiments/{{trials}}/{{part}}.said.json",
    log:
        f"{LOGS}/score_trials/{{trials}}@{{part}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "studies.jobs.trials:score_trials", lambda w: dict(part=w.part), imports=trial_module
        ),
    shell:
        SHELL


rule plot_trials:
    input:
        said=lambda w: [
            f"{CACHE}/experiments/{w.trials}/{part}.said.json"
            for part in dict(PLAN.trials[w.trials])
        ],
    output:
        figure=experiment_files("{trials}", "aims", "png", "pdf"),
        verdicts=LAYOUT.verdicts("{trials}"),
    log:
        f"{LOGS}/plot_trials/{{trials}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.trials:plot_trials"),
    shell:
        SHELL
