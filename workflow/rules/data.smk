from faultline.data.samples import Samples

with deferred_imports():
    from faultline.data.jobs import import_embeddings, list_sources, read_attributes


include: "functions/data.smk"


rule list_sources:
    input:
        user_files=user_files(dataset_tables),
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        sources=PLAN.sources_file("{dataset}"),
    log:
        f"{LOGS}/list_sources/{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if skips(w.dataset) else 1
    resources:
        mem_mb=1000,
    params:
        job=job(
            list_sources,
            unwatched=lambda w: dict(planned=from_planned(Samples.listing)(w)),
            watch=from_planned(lambda samples: samples.digest),
            saves_errors=lambda w: skips(w.dataset),
        ),
        dataset=lambda w: DATASETS[w.dataset].without_attributes(),
    shell:
        SHELL


rule read_attributes:
    input:
        sources=PLAN.sources_file("{dataset}"),
        user_files=user_files(dataset_tables),
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        samples=f"{CACHE}/datasets/{{dataset}}/samples.json",
    log:
        f"{LOGS}/read_attributes/{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            read_attributes,
            unwatched=lambda w: dict(planned=PLAN.samples_with_digests(w.dataset)),
            watch=from_planned(Samples.attributes),
            reads=correction_files,
        ),
        dataset=lambda w: DATASETS[w.dataset],
    shell:
        SHELL


rule import_embeddings:
    input:
        user_files=user_files(dataset_tables),
    output:
        embeddings=f"{CACHE}/stored/{{dataset}}/embeddings.npy",
        samples=f"{CACHE}/stored/{{dataset}}/samples.json",
    log:
        f"{LOGS}/import_embeddings/{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(import_embeddings, reads=dataset_tables),
        dataset=lambda w: DATASETS[w.dataset],
    shell:
        SHELL
