PLANTED = PLAN.audits_of["faults"]


rule score_faults:
    input:
        findings=[f"{RESULTS}/{name}/findings.json" for name in PLANTED],
        cases=[f"{LAYOUT.cases}/{name}" for name in PLANTED],
        scores=[PLAN.extracted(name, f"{name}.candidate", "scores") for name in PLANTED],
        specs=[PLAN.spec_file(name) for name in PLANTED],
        guesses=[f"{RESULTS}/{name}/estimates.csv" for name in PLANTED],
    output:
        audits=f"{RESULTS}/faults/audits.csv",
        recall=experiment_files("faults", "recall", "csv", "tex"),
        estimates=experiment_files("faults", "estimates", "csv", "tex"),
        verdicts=LAYOUT.verdicts("faults"),
    log:
        f"{LOGS}/score_faults/faults.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "studies.jobs.score_faults:score_faults",
            lambda w: dict(experiment=EXPERIMENTS.faults, seed=SEED),
        ),
    shell:
        SHELL


rule plot_faults:
    input:
        tables=[f"{RESULTS}/faults/{name}.csv" for name in ("recall", "audits")],
    output:
        recall=experiment_files("faults", "recall", "png", "pdf"),
        estimates=experiment_files("faults", "estimates", "png", "pdf"),
    log:
        f"{LOGS}/plot_faults/faults.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.plot:plot_faults"),
    shell:
        SHELL
