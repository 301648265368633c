with deferred_imports():
    from faultline.stages.estimate.jobs import estimate_candidates


rule estimate_accuracy:
    input:
        after=prediction_paths,
        sizes=lambda w: [] if scope_of(w).weighted else [f"{LAYOUT.work(w.audit)}/shift_sizes.json"],
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
        mixes=output_if_made("shift/class_mix.csv"),
        score_shifts=output_if_made("score_shifts.csv"),
        windows=output_if_made("monitor/windows.csv"),
    output:
        table=table("estimates"),
        assumptions=table("assumptions"),
    log:
        f"{LOGS}/estimate_accuracy/{{audit}}.log",
    benchmark:
        f"{LOGS}/estimate_accuracy/{{audit}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(estimate_candidates),
        prediction_files=prediction_files,
        reference=lambda w: audit_of(w).reference,
        embedding=lambda w: scope_of(w).embedding,
    shell:
        SHELL
