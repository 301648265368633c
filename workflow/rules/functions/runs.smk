# What the rules of ../runs.smk work out from their wildcards.


def files_of_runs(wildcards):
    """The predictions of the audited model, and then of its other runs."""
    audit = audit_of(wildcards)
    datasets = scope_of(wildcards).labelled
    models = [audit.model, *audit.runs.models]
    return {name: PLAN.prediction_files(wildcards.audit, datasets, name) for name in models}
