# What the rules of ../confounding.smk work out from their wildcards.


def labelled_predictions(wildcards):
    return PLAN.prediction_files(wildcards.audit, scope_of(wildcards).labelled)


def first_labelled_predictions(wildcards):
    return PLAN.prediction_files(wildcards.audit, scope_of(wildcards).labelled[:1])


def first_labelled_features(wildcards):
    scope = scope_of(wildcards)
    return [PLAN.features_file(scope.labelled[0])] if scope.logged else []


def label_columns(wildcards):
    return {name: str(DATASETS[name].columns.label) for name in scope_of(wildcards).labelled}
