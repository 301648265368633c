# What the rules of ../requirements.smk work out from their wildcards.


def labelled_measures_if_any(wildcards):
    if not audit_of(wildcards).labelling:
        return []
    return [f"{RESULTS}/{wildcards.audit}/labelled_measures.csv"]
