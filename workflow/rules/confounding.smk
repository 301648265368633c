with deferred_imports():
    from faultline.stages.confounding.jobs import find_confounders, weigh_features


include: "functions/confounding.smk"


rule find_confounders:
    input:
        after=lambda w: labelled_predictions(w).paths(),
    output:
        table=table("confounders"),
    log:
        f"{LOGS}/find_confounders/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(find_confounders),
        prediction_files=labelled_predictions,
        features=lambda w: scope_of(w).features,
        labels=label_columns,
    shell:
        SHELL


rule weigh_features:
    input:
        after=lambda w: first_labelled_predictions(w).paths(),
        logged_features=first_labelled_features,
    output:
        table=table("feature_reliance"),
    log:
        f"{LOGS}/weigh_features/{{audit}}.log",
    benchmark:
        f"{LOGS}/weigh_features/{{audit}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(weigh_features),
        prediction_files=first_labelled_predictions,
        features=lambda w: scope_of(w).features,
    shell:
        SHELL
