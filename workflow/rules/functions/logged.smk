# What the rules of ../logged.smk work out from their wildcards.


def has_peoples_work(dataset):
    return any(
        (audit.labelling and dataset in audit.candidates)
        or (audit.wrong_labels and dataset in audit.datasets)
        for audit in AUDITS.values()
    )


def saved_predictions(wildcards):
    return PLAN.saved_predictions(wildcards.model, wildcards.dataset)


def prediction_tables(wildcards):
    return dataset_tables(wildcards) + saved_predictions(wildcards)


def has_few_classes(model):
    return len(PLAN.classes(model)) <= MAX_CLASSES


def cells_to_save(wildcards):
    audits = [audit for audit in AUDITS.values() if wildcards.dataset in audit.datasets]
    models = {model for audit in audits for model in audit.models if has_few_classes(model)}
    logged = [MODELS[model].predictions for model in sorted(models)]
    columns = [column for predictions in logged if predictions for column in predictions.columns]
    cells = PLAN.cell_cache(wildcards.dataset)
    return dict(cells=CellCache(cells.file, saves=True, also_keeps=columns))


def saved_cells(wildcards):
    return dict(cells=PLAN.cell_cache(wildcards.dataset))
