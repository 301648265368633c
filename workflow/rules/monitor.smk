from faultline.runner.code_digest import code_digest

with deferred_imports():
    from faultline.stages.monitor.figures import plot_timeline
    from faultline.stages.monitor.jobs import watch_windows


rule watch_windows:
    input:
        after=prediction_paths,
        # It encodes a log's features itself, by the reference alone.
        embeddings=embeddings_of(lambda w: [] if logged_features(w) else scope_of(w).scored),
        features=logged_features,
    output:
        windows_table=table("monitor/windows"),
        episodes_table=table("monitor/episodes"),
        weak_groups_table=table("monitor/weak_groups"),
        weak_errors_table=table("monitor/weak_errors"),
        recovery_table=table("monitor/recovery"),
    log:
        f"{LOGS}/watch_windows/{{audit}}.log",
    benchmark:
        f"{LOGS}/watch_windows/{{audit}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        job=job(watch_windows),
        prediction_files=prediction_files,
        settings=lambda w: audit_of(w).monitor,
        columns=lambda w: scope_of(w).features,
        memo=lambda w: f"{LAYOUT.work(w.audit)}/windows.json",
        code=lambda w: code_digest(watch_windows, PLAN),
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
        job=job(plot_timeline),
    shell:
        SHELL
