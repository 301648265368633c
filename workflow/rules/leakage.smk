with_training = lambda w: audit_of(w).datasets + scope_of(w).training


rule find_leaks:
    input:
        spec=scoring_spec,
        samples=samples_of(with_training),
        embeddings=embeddings_of(lambda w: [] if scope_of(w).logged else with_training(w)),
    output:
        table=table("leakage"),
    log:
        f"{LOGS}/find_leaks/{{audit}}.log",
    benchmark:
        f"{LOGS}/find_leaks/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
    params:
        job=job(
            "stages.leakage.jobs:find_leaks",
            lambda w: dict(datasets=audit_of(w).datasets, training=scope_of(w).training),
        ),
    shell:
        SHELL
