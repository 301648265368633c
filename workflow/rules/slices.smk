with deferred_imports():
    from faultline.stages.slices.jobs.plot import plot_slices
    from faultline.stages.slices.jobs.search import search_slices

explaining_tables = lambda w: [
    "gaps",
    *(["shortcuts/features", "shortcuts/samples"] if audit_of(w).shortcuts else []),
    *(["label_noise", "wrong_labels"] if audit_of(w).wrong_labels else []),
]


rule search_slices:
    input:
        after=evaluated_files,
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
        features=logged_features,
        others=lambda w: [f"{RESULTS}/{w.audit}/{name}.csv" for name in explaining_tables(w)],
    output:
        tables=[table(f"slices/{name}") for name in ("slices", "members", "growth", "searched")],
    log:
        f"{LOGS}/search_slices/{{audit}}.log",
    benchmark:
        f"{LOGS}/search_slices/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if scope_of(w).reads_files else 1
    resources:
        mem_mb=2000,
    params:
        job=job(search_slices),
        evaluated=evaluated,
        embedding=lambda w: scope_of(w).embedding,
        seed=SEED,
    shell:
        SHELL


rule plot_slices:
    input:
        table=result("slices/slices.csv"),
    output:
        figure=figure("slices/slices"),
    log:
        f"{LOGS}/plot_slices/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_slices),
    shell:
        SHELL
