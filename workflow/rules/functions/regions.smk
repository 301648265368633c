# What the rules of ../regions.smk work out from their wildcards.


def triplet_sources(wildcards):
    return PLAN.sources_file(audit_of(wildcards).reference)


def region_grid(wildcards):
    return narrow_settings(scope_of(wildcards), Grid)


def samples_triplets_adaptively(wildcards):
    return audit_of(wildcards).regions.sampling == "adaptive"


def composition_shards(wildcards):
    folder = f"{LAYOUT.work(wildcards.audit)}/regions"
    if samples_triplets_adaptively(wildcards):
        return [f"{folder}/sampled.npy"]
    return triplet_shards(PLAN, scope_of(wildcards)).files(folder, "scored.npy")


def over_prediction_candidates(wildcards):
    return PLAN.prediction_files(wildcards.audit, scope_of(wildcards).scored_candidates)
