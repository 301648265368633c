# What the rules of ../leakage.smk work out from their wildcards.


def datasets_with_training(wildcards):
    return audit_of(wildcards).datasets + scope_of(wildcards).training


def datasets_to_embed_for_leaks(wildcards):
    return [] if scope_of(wildcards).logged else datasets_with_training(wildcards)


def repair_record_files(wildcards):
    return repair_records(PLAN, scope_of(wildcards))
