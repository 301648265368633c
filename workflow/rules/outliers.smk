with deferred_imports():
    from faultline.stages.outliers.jobs import find_outliers


rule find_outliers:
    input:
        after=prediction_paths,
        samples=samples_of(lambda w: audit_of(w).datasets),
        embeddings=embeddings_of(lambda w: audit_of(w).datasets),
    output:
        outliers=table("outliers"),
        shares=table("outlier_shares"),
    log:
        f"{LOGS}/find_outliers/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(find_outliers),
        prediction_files=prediction_files,
        datasets=lambda w: audit_of(w).datasets,
        embedding=lambda w: scope_of(w).embedding,
    shell:
        SHELL
