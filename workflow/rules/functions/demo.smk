# What the rules of ../demo.smk work out from their wildcards.


def simulation_truth_files(wildcards):
    return truth_files(PLAN, scope_of(wildcards))
