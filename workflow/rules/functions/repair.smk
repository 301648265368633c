# What the rules of ../repair.smk work out from their wildcards.


def output_if_made(name):
    """Another stage's table or cache file, where the audit has that stage."""

    def matching_paths(wildcards):
        paths = output_paths(scope_of(wildcards), Table, CacheFile)
        return [path for path in paths if Path(path).match(name)]

    return matching_paths


def datasets_to_refit_on(wildcards):
    scope = scope_of(wildcards)
    return [] if scope.logged else scope.scored


def model_companions(wildcards):
    return find_companions(PLAN, scope_of(wildcards))
