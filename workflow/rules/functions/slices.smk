# What the rules of ../slices.smk work out from their wildcards.


def tables_that_explain_slices(wildcards):
    audit = audit_of(wildcards)
    tables = {"gaps": "gaps"}
    if audit.shortcuts:
        tables["shortcut_features"] = "shortcuts/features"
        tables["shortcut_samples"] = "shortcuts/samples"
    if audit.wrong_labels:
        tables["label_noise"] = "label_noise"
        tables["wrong_labels"] = "wrong_labels"
    return {name: f"{RESULTS}/{wildcards.audit}/{stem}.csv" for name, stem in tables.items()}
