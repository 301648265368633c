# What the rules of ../repair.smk work out from their wildcards.


def datasets_to_refit_on(wildcards):
    scope = scope_of(wildcards)
    return [] if scope.logged else scope.scored


def model_companions(wildcards):
    return find_companions(PLAN, scope_of(wildcards))
