# What the rules of ../report.smk work out from their wildcards.


def running_stages(wildcards):
    return [stage for stage in STAGES if stage.runs(scope_of(wildcards))]


def cheap_stages(wildcards):
    return first_stages(scope_of(wildcards))


def first_outputs(kind):
    return lambda w: output_paths(scope_of(w), kind, stages=cheap_stages(w))


def first_summary(wildcards):
    """It is wanted where a costly stage would keep the user waiting."""
    cheap = cheap_stages(wildcards)
    has_costly = any(stage.settings and stage not in cheap for stage in running_stages(wildcards))
    is_wanted = cheap and has_costly and len(AUDITS) < MANY_AUDITS
    return [LAYOUT.first_results(wildcards.audit)] if is_wanted else []


def outputs_before_repair(*kinds):
    """What the findings are made from. A stage that answers `fix` reads the findings."""
    stages = [stage for stage in STAGES if stage.question != "fix"]
    return lambda w: output_paths(scope_of(w), *kinds, stages=stages)


def unscored_samples(wildcards):
    scope = scope_of(wildcards)
    names = [name for name in scope.audit.datasets + scope.training if name not in scope.scored]
    return {name: PLAN.samples_file(name) for name in names}


def generated_sources(wildcards):
    """The samples of the datasets that the workflow makes, which cannot be hashed beforehand."""
    _, datasets = PLAN.used_names([wildcards.audit])
    return [
        PLAN.sources_file(name)
        for name in datasets
        if PLAN.is_generated(name) and not PLAN.config.is_bare(name)
    ]


def stage_functions(stages_of, *attributes):
    """Every stage's declaration, and these functions of some stages."""

    def list_functions(wildcards):
        functions = [Function(f"faultline.stages.{stage.name}.stage", "STAGE") for stage in STAGES]
        for stage in stages_of(wildcards):
            functions += [getattr(stage, attribute) for attribute in attributes]
        return [function for function in functions if function]

    return list_functions
