# What the rules of ../test_sets.smk work out from their wildcards.


def searched_logs(wildcards):
    return PLAN.prediction_files(wildcards.audit, logs_to_search(PLAN, scope_of(wildcards)))
