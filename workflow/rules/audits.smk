# The whole workflow but for its default target, which only a Snakefile itself can declare.
from snakemake.utils import min_version

min_version("9.17")

from faultline.runner.garbage import collect_garbage_rarely

collect_garbage_rarely()

from faultline.runner.engine import plain_errors
from faultline.layout import workflow_folder

# A `configfile:` is merged under the user's config, so the demo loads only when there is none.
if not workflow.overwrite_configfiles and not {"datasets", "audits"} & config.keys():

    configfile: str(workflow_folder() / "config/config.yaml")


with plain_errors():

    include: "common.smk"
    include: "data.smk"
    include: "models.smk"
    include: "logged.smk"

    for stage in STAGES:

        include: f"{stage.name}.smk"
    include: "demo.smk"
    include: "report.smk"

    if PLAN.config.download:

        include: "public.smk"


TARGETS = [LAYOUT.report(name) for name in AUDITS]
