from faultline.runner.code_digest import code_digest


rule watch_windows:
    input:
        after=evaluated_files,
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
        features=logged_features,
    output:
        table=table("monitor/windows"),
        harm=table("monitor/episodes"),
        since_harm=table("monitor/recovery"),
    log:
        f"{LOGS}/watch_windows/{{audit}}.log",
    benchmark:
        f"{LOGS}/watch_windows/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if scope_of(w).kind in ("image", "audio") else 1
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.monitor.jobs.watch:watch_windows",
            lambda w: dict(
                evaluated=evaluated(w),
                settings=audit_of(w).monitor,
                columns=scope_of(w).features,
                memo=f"{LAYOUT.work(w.audit)}/windows.json",
                code=code_digest("faultline.stages.monitor.jobs.watch", PLAN),
            ),
        ),
    shell:
        SHELL


rule plot_timeline:
    input:
        table=result("monitor/windows.csv"),
    output:
        figure=figure("monitor/timeline"),
    log:
        f"{LOGS}/plot_timeline/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("stages.monitor.jobs.plot:plot_timeline"),
    shell:
        SHELL
