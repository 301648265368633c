# A config with `experiments` names studies of Faultline's own methods, which build on the workflow.
if "experiments" in config:
    import sys

    sys.path.append(str(workflow.current_basedir))

    include: "studies/Snakefile"

else:

    include: "workflow/rules/audits.smk"


rule all:
    default_target: True
    input:
        TARGETS,
