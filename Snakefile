from snakemake.utils import min_version

min_version("9.17")

# A `configfile:` is merged under the user's config, so the demo loads only when there is none.
if not workflow.overwrite_configfiles and not {"datasets", "audits", "experiments"} & config.keys():

    configfile: f"{workflow.current_basedir}/config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/logged.smk"


for stage in STAGES:

    include: f"workflow/rules/{stage.name}.smk"


include: "workflow/rules/simulation.smk"
include: "workflow/rules/report.smk"


if PLAN.config.download:

    include: "workflow/rules/public.smk"


if EXPERIMENTS.chosen():

    include: "workflow/rules/experiments.smk"


if PLAN.trials:

    include: "workflow/rules/trials.smk"


for experiment in (name for name in EXPERIMENTS.chosen() if name not in PLAN.trials):

    include: f"workflow/rules/{experiment}_experiment.smk"


rule all:
    default_target: True
    input:
        [LAYOUT.report(name) for name in PLAN.reported],
        [PLAN.last_figure(name) for name in EXPERIMENTS.chosen()],
