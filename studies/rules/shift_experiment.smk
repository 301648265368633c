from studies.experiments.shift_design import PUBLISHED

PAPER, TESTED = EXPERIMENTS.shift, PLAN.tested()
SCORED = [name for name in dict(TESTED) if Scope(PLAN.config, name).scored]
VERDICTS = {
    f"{CACHE}/audits/{name}{twin}/shift/{candidate}/{test}-{distance}.json": name
    for name, candidate in TESTED
    for test in PAPER.options.tests
    for distance in PAPER.options.distances
    for twin in ("", PUBLISHED)
}
ABLATED = AUDITS[PAPER.ablation].datasets[:2] if PAPER.ablation else []


rule run_trials:
    input:
        embeddings=embeddings_of(compared_pair),
        samples=samples_of(compared_pair),
    output:
        rows=f"{WORK}/trials/{{dataset}}.json",
    log:
        f"{LOGS}/run_trials/{{audit}}@{{dataset}}.log",
    benchmark:
        f"{LOGS}/run_trials/{{audit}}@{{dataset}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "studies.jobs.shift_trials:run_trials",
            lambda w: dict(
                PAPER.model_dump(include={"options", "trials", "points"}),
                about=dict(data=w.audit, reference=audit_of(w).reference, candidate=w.dataset),
                seed=SEED,
            ),
        ),
    shell:
        SHELL


rule run_ablation:
    input:
        embeddings=[PLAN.extracted(PAPER.ablation, name, "embeddings") for name in ABLATED],
        samples=lambda w: PLAN.samples_file(ABLATED[-1]),
        predictions=f"{RESULTS}/{PAPER.ablation}/predictions.csv",
    output:
        table=f"{CACHE}/experiments/shift/ablation-{{distance}}.csv",
    log:
        f"{LOGS}/run_ablation/{{distance}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "studies.jobs.shift_trials:run_ablation",
            lambda w: dict(
                candidate=ABLATED[-1],
                distance=w.distance,
                concentrations=PAPER.concentrations,
                seed=SEED,
            ),
        ),
    shell:
        SHELL


rule join_ablation:
    input:
        parts=[
            f"{CACHE}/experiments/shift/ablation-{name}.csv" for name in ("energy", "local_energy")
        ],
    output:
        table=f"{RESULTS}/shift/ablation.csv",
    log:
        f"{LOGS}/join_ablation/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.score_shift:join_ablation"),
    shell:
        SHELL


rule plot_ablation:
    input:
        table=f"{RESULTS}/shift/ablation.csv",
    output:
        figure=experiment_files("shift", "ablation", "png", "pdf"),
    log:
        f"{LOGS}/plot_ablation/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.plot:plot_ablation"),
    shell:
        SHELL


rule score_shift:
    input:
        results=list(VERDICTS),
        performance=[f"{RESULTS}/{name}/performance.csv" for name in SCORED],
        trials=[f"{CACHE}/audits/{name}/trials/{candidate}.json" for name, candidate in TESTED],
    output:
        tests=experiment_files("shift", "tests", "csv", "tex"),
        rates=experiment_files("shift", "rates", "csv", "tex"),
        scatter=f"{RESULTS}/shift/scatter.csv",
        verdicts=LAYOUT.verdicts("shift"),
    log:
        f"{LOGS}/score_shift/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "studies.jobs.score_shift:score_shift",
            lambda w: dict(
                tested=[(name, AUDITS[name].reference) for name in VERDICTS.values()],
                scored=SCORED,
            ),
        ),
    shell:
        SHELL


rule plot_shift_paper:
    input:
        tables=[f"{RESULTS}/shift/{name}.csv" for name in ("rates", "scatter")],
        after=[f"{RESULTS}/shift/ablation.png"] if PAPER.ablation else [],
    output:
        rates=experiment_files("shift", "rates", "png", "pdf"),
        scatter=experiment_files("shift", "scatter", "png", "pdf"),
    log:
        f"{LOGS}/plot_shift_paper/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.plot:plot_shift_paper"),
    shell:
        SHELL
