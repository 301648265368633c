# What the rules of ../shift.smk work out from their wildcards.


def compared_pair(wildcards):
    return [audit_of(wildcards).reference, wildcards.dataset]


def compared_all(wildcards):
    audit = audit_of(wildcards)
    return [audit.reference, *audit.candidates]
