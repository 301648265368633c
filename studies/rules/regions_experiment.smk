FITTED = {name: AUDITS[name].datasets for name in PLAN.audits_of["regions"]}


rule score_preference:
    input:
        preferred=[f"{RESULTS}/{name}/regions/preferred.csv" for name in FITTED],
        specs=[PLAN.spec_file(name) for name in FITTED],
        samples=[PLAN.samples_file(one) for name in FITTED for one in FITTED[name]],
        scores=[PLAN.extracted(name, one, "scores") for name in FITTED for one in FITTED[name]],
    output:
        cases=experiment_files("regions", "cases", "csv", "tex"),
        agreement=experiment_files("regions", "agreement", "csv", "tex"),
        verdicts=LAYOUT.verdicts("regions"),
    log:
        f"{LOGS}/score_preference/regions.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.score_preference:score_preference", lambda w: dict(audits=FITTED)),
    shell:
        SHELL


rule plot_preference:
    input:
        tables=[f"{RESULTS}/regions/{name}.csv" for name in ("cases", "agreement")],
    output:
        cases=experiment_files("regions", "cases", "png", "pdf"),
        agreement=experiment_files("regions", "agreement", "png", "pdf"),
    log:
        f"{LOGS}/plot_preference/regions.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("studies.jobs.plot:plot_preference"),
    shell:
        SHELL
