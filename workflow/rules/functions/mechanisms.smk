# What the rules of ../mechanisms.smk work out from their wildcards.


def mechanisms_plan(wildcards):
    return MechanismsPlan(PLAN, scope_of(wildcards))


def mechanisms_study_settings(wildcards):
    return mechanisms_plan(wildcards).settings.study_settings()


def saliency_shard_files(name):
    def files(wildcards):
        plan = mechanisms_plan(wildcards)
        return plan.shards.files(plan.folder, name)

    return files


def saliency_calls_per_shard(wildcards):
    n_shards = len(saliency_shard_files("maps.npy")(wildcards))
    return saliency_preview(PLAN, scope_of(wildcards), None).model_calls // n_shards


def imported_answers_digest(wildcards):
    """With no model, the imported answers decide which images and classes there are."""
    return [] if audit_of(wildcards).model else mechanisms_plan(wildcards).answers_digest()
