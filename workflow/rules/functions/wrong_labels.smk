# What the rules of ../wrong_labels.smk work out from their wildcards.


def predictions_with_labels(wildcards):
    return PLAN.prediction_files(wildcards.audit, scope_of(wildcards).labelled)
