# What the rules of ../robustness.smk work out from their wildcards.


def robustness_of(wildcards):
    return RobustnessPlan(PLAN, scope_of(wildcards))


def bounds_shards(wildcards):
    return robustness_of(wildcards).bounds_shards


def perturbation_specs(wildcards):
    """Of the job's perturbation, or of all if it has none of its own."""
    return robustness_of(wildcards).specs(wildcards.get("perturbation"))


def perturbation_files(wildcards):
    return perturbation_specs(wildcards).files()


def perturbation_and_criteria_files(wildcards):
    return perturbation_files(wildcards) + robustness_of(wildcards).criteria_files()


def perturbation_severities(wildcards):
    return robustness_of(wildcards).severities_of(wildcards.perturbation)


def perturbation_parts(wildcards, file):
    plan = robustness_of(wildcards)
    return plan.sample_shards.files(f"{plan.folder}/sets/{wildcards.perturbation}", file)


def n_perturbed_samples(wildcards):
    """In the job's shard, or in all if it has none of its own."""
    return robustness_of(wildcards).sample_shards.count(wildcards.get("shard"))
