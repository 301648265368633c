# What the rules of ../estimate.smk work out from their wildcards.


def table_if_stage_runs(stage, name):
    def paths(wildcards):
        has_stage = getattr(audit_of(wildcards), stage)
        return [f"{RESULTS}/{wildcards.audit}/{name}.csv"] if has_stage else []

    return paths
