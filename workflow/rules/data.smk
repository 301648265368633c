rule make_demo_data:
    output:
        table=LAYOUT.demo_table,
        images=directory(f"{LAYOUT.demo}/images"),
    log:
        f"{LOGS}/make_demo_data/demo.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("demo:make_demo_data"),
    shell:
        SHELL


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
        **job(
            "samples:list_sources",
            lambda w: dict(
                dataset=DATASETS[w.dataset].without_attributes(),
                digest=PLAN.table_digest(w.dataset, attributes=False),
            ),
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
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "samples:read_attributes",
            lambda w: dict(dataset=DATASETS[w.dataset]),
            watch=lambda w: PLAN.table_digest(w.dataset, attributes=True),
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
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "stored:import_embeddings",
            lambda w: dict(dataset=DATASETS[w.dataset]),
            watch=lambda w: PLAN.stored_digest(w.dataset),
        ),
    shell:
        SHELL
