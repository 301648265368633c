# What the rules of ../requirements.smk work out from their wildcards.


def counted_table(wildcards, name):
    """This table of measures by id if the audit decides by id, and otherwise by row."""
    folder = "per_id/" if audit_of(wildcards).per_id else ""
    return f"{RESULTS}/{wildcards.audit}/{folder}{name}.csv"
