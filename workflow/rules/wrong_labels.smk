labelled = lambda w: PLAN.evaluated(w.audit, scope_of(w).labelled)


rule review_labels:
    input:
        after=lambda w: labelled(w).paths(),
        embeddings=embeddings_of(lambda w: scope_of(w).labelled),
    output:
        suspects=table("wrong_labels"),
        noise=table("label_noise"),
        disagreement=table("label_disagreement"),
    log:
        f"{LOGS}/review_labels/{{audit}}.log",
    benchmark:
        f"{LOGS}/review_labels/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "stages.wrong_labels.jobs.review:review_labels",
            lambda w: dict(evaluated=labelled(w), embedding=scope_of(w).embedding, seed=SEED),
        ),
    shell:
        SHELL


rule plot_disagreement:
    input:
        noise=result("label_noise.csv"),
        disagreement=result("label_disagreement.csv"),
    output:
        figure=figure("label_disagreement"),
    log:
        f"{LOGS}/plot_disagreement/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("stages.wrong_labels.jobs.plot:plot_disagreement"),
    shell:
        SHELL
