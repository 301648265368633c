rule run_shift_test:
    input:
        embeddings=extracted("embeddings", compared_pair),
        samples=samples_of(compared_pair),
    output:
        result=f"{CACHE}/audits/{{audit}}/shift/{{dataset}}/{{test}}-{{distance}}.json",
    log:
        f"{LOGS}/run_shift_test/{{audit}}@{{dataset}}@{{test}}@{{distance}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job("shift:run_shift_test", shift_settings),
    shell:
        SHELL


rule collect_shift_tests:
    input:
        results=shift_results,
    output:
        tests=f"{RESULTS}/{{audit}}/shift/tests.csv",
        distances=f"{RESULTS}/{{audit}}/shift/distances.csv",
        noise=f"{RESULTS}/{{audit}}/shift/noise.csv",
    log:
        f"{LOGS}/collect_shift_tests/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("collect_shift:collect_shift_tests", watch=shift_results),
    shell:
        SHELL


rule project_embeddings:
    input:
        embeddings=extracted("embeddings", compared_all),
        samples=samples_of(compared_all),
    output:
        table=f"{RESULTS}/{{audit}}/shift/map.csv",
    log:
        f"{LOGS}/project_embeddings/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "project:project_embeddings",
            lambda w: dict(candidates=audit_of(w).candidates, seed=SEED),
        ),
    shell:
        SHELL


rule plot_shift:
    input:
        tests=f"{RESULTS}/{{audit}}/shift/tests.csv",
        distances=f"{RESULTS}/{{audit}}/shift/distances.csv",
        points=f"{RESULTS}/{{audit}}/shift/map.csv",
    output:
        strips=figure("shift/distances"),
        embedding_map=figure("shift/map"),
    log:
        f"{LOGS}/plot_shift/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_shift:plot_shift"),
    shell:
        SHELL


rule plot_noise:
    input:
        tests=f"{RESULTS}/{{audit}}/shift/tests.csv",
        noise=f"{RESULTS}/{{audit}}/shift/noise.csv",
    output:
        figure=figure("shift/noise"),
    log:
        f"{LOGS}/plot_noise/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_shift:plot_noise", lambda w: dict(criterion=audit_of(w).shift.criterion)),
    shell:
        SHELL
