# Predictions that the datasets' tables hold. No file is opened and no model is called.
from faultline.data.cell_cache import MAX_CLASSES, CellCache

with deferred_imports():
    from faultline.data.jobs import encode_features, import_features, import_table
    from faultline.models.jobs import import_scores


include: "functions/logged.smk"


rule import_table:
    input:
        after=lambda w: PLAN.generated_files(w.dataset),
        user_files=user_files(dataset_tables),
    output:
        samples=f"{CACHE}/tables/{{dataset}}/samples.json",
    log:
        f"{LOGS}/import_table/{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(import_table, reads=dataset_tables, unwatched=cells_to_save),
        dataset=lambda w: DATASETS[w.dataset],
        identify=lambda w: has_peoples_work(w.dataset),
        predictions=lambda w: (
            PLAN.config.prediction_columns() if has_peoples_work(w.dataset) else []
        ),
    shell:
        SHELL


rule import_scores:
    input:
        samples=lambda w: PLAN.samples_file(w.dataset),
        after=lambda w: PLAN.generated_files(w.dataset),
        user_files=user_files(prediction_tables),
    output:
        scores=f"{CACHE}/logged/{{model}}/{{dataset}}/scores.npy",
        logits=f"{CACHE}/logged/{{model}}/{{dataset}}/logits.npy",
        decisions=f"{CACHE}/logged/{{model}}/{{dataset}}/decisions.npy",
    log:
        f"{LOGS}/import_scores/{{model}}@{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(import_scores, reads=prediction_tables, unwatched=saved_cells),
        dataset=lambda w: DATASETS[w.dataset],
        columns=lambda w: MODELS[w.model].predictions,
        saved=saved_predictions,
        decision=lambda w: PLAN.decision_without_threshold(w.model),
    shell:
        SHELL


rule import_features:
    input:
        samples=lambda w: PLAN.samples_file(w.dataset),
        after=lambda w: PLAN.generated_files(w.dataset),
        user_files=user_files(dataset_tables),
    output:
        features=PLAN.features_file("{dataset}"),
    log:
        f"{LOGS}/import_features/{{dataset}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(import_features, reads=dataset_tables, unwatched=saved_cells),
        dataset=lambda w: DATASETS[w.dataset],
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
    priority: FIRST_AND_LONG
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(encode_features),
    shell:
        SHELL
