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
