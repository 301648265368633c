# Predictions that the datasets' tables hold. No file is opened and no model is called.
table_files = lambda w: (
    PLAN.correction_files(w.dataset) if PLAN.is_generated(w.dataset) else PLAN.tables(w.dataset)
)


def has_peoples_work(dataset):
    return any(
        (audit.labelling and dataset in audit.candidates)
        or (audit.wrong_labels and dataset in audit.datasets)
        for audit in AUDITS.values()
    )


rule import_table:
    input:
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        samples=f"{CACHE}/tables/{{dataset}}/samples.json",
    log:
        f"{LOGS}/import_table/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "data.jobs:import_table",
            lambda w: dict(
                dataset=DATASETS[w.dataset],
                identify=has_peoples_work(w.dataset),
                predictions=(
                    PLAN.config.prediction_columns() if has_peoples_work(w.dataset) else []
                ),
            ),
            reads=table_files,
        ),
    shell:
        SHELL


rule import_scores:
    input:
        samples=lambda w: PLAN.samples_file(w.dataset),
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        scores=f"{CACHE}/logged/{{model}}/{{dataset}}/scores.npy",
    log:
        f"{LOGS}/import_scores/{{model}}@{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "models.jobs.logged:import_scores",
            lambda w: dict(
                dataset=DATASETS[w.dataset],
                columns=MODELS[w.model].predictions,
                kind=MODELS[w.model].scores,
                decision=PLAN.unthresholded(w.model),
            ),
            reads=table_files,
        ),
    shell:
        SHELL


rule import_features:
    input:
        samples=lambda w: PLAN.samples_file(w.dataset),
        after=lambda w: PLAN.generated_files(w.dataset),
    output:
        features=PLAN.features_file("{dataset}"),
    log:
        f"{LOGS}/import_features/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "data.jobs:import_features",
            lambda w: dict(dataset=DATASETS[w.dataset]),
            reads=table_files,
        ),
    shell:
        SHELL


rule encode_features:
    input:
        own=PLAN.features_file("{dataset}"),
        every=lambda w: [PLAN.features_file(name) for name in audit_of(w).datasets],
        samples=lambda w: PLAN.samples_file(w.dataset),
    output:
        embeddings=f"{WORK}/features/{{dataset}}.npy",
    log:
        f"{LOGS}/encode_features/{{audit}}@{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job("data.jobs:encode_features"),
    shell:
        SHELL
