


rule list_sources:
    input:
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        sources=PLAN.sources_file("{dataset}"),
    log:
        f"{LOGS}/list_sources/{{dataset}}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if skips(w.dataset) else 1
    resources:
        mem_mb=1000,
    params:
        job=job(
            "data.jobs:list_sources",
            lambda w: dict(dataset=DATASETS[w.dataset].without_attributes()),
            given=lambda w: dict(planned=(own := PLAN.planned(w.dataset)) and own.listing()),
            watch=lambda w: (own := PLAN.planned(w.dataset)) and own.digest,
        ),
    shell:
        SHELL


rule read_attributes:
    input:
        sources=PLAN.sources_file("{dataset}"),
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        samples=f"{CACHE}/datasets/{{dataset}}/samples.json",
    log:
        f"{LOGS}/read_attributes/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "data.jobs:read_attributes",
            lambda w: dict(dataset=DATASETS[w.dataset]),
            given=lambda w: dict(planned=PLAN.planned(w.dataset)),
            watch=lambda w: (own := PLAN.planned(w.dataset)) and own.attributes(),
            reads=lambda w: PLAN.correction_files(w.dataset),
        ),
    shell:
        SHELL


rule import_embeddings:
    output:
        embeddings=f"{CACHE}/stored/{{dataset}}/embeddings.npy",
        samples=f"{CACHE}/stored/{{dataset}}/samples.json",
    log:
        f"{LOGS}/import_embeddings/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "data.jobs:import_embeddings",
            lambda w: dict(dataset=DATASETS[w.dataset]),
            reads=lambda w: PLAN.tables(w.dataset),
        ),
    shell:
        SHELL
