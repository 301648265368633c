# What the rules of ../probes.smk work out from their wildcards.


def pair_predictions(wildcards):
    pairs = audit_of(wildcards).probes.pairs
    return PLAN.prediction_files(wildcards.audit, [pairs] if pairs else [])
