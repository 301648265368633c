with deferred_imports():
    from faultline.stages.wrong_labels.figures import plot_disagreement
    from faultline.stages.wrong_labels.jobs import review_labels


include: "functions/wrong_labels.smk"


rule review_labels:
    input:
        after=lambda w: predictions_with_labels(w).paths(),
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
        job=job(review_labels),
        prediction_files=predictions_with_labels,
        embedding=lambda w: scope_of(w).embedding,
        seed=SEED,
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
        job=job(plot_disagreement),
    shell:
        SHELL
