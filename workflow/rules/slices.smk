with deferred_imports():
    from faultline.stages.slices.figures import plot_slices
    from faultline.stages.slices.jobs import search_slices


include: "functions/slices.smk"


rule search_slices:
    input:
        unpack(tables_that_explain_slices),
        after=prediction_paths,
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
        logged_features=logged_features,
    output:
        slices=table("slices/slices"),
        members=table("slices/members"),
        growth=table("slices/growth"),
        searched=table("slices/searched"),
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
        prediction_files=prediction_files,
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
