from faultline.auditing.stage import Figure, Handover, Sheet, Table
from faultline.runner.code_digest import package_versions
from faultline.runner.outputs import made, omitted

running = lambda w: [stage for stage in STAGES if stage.runs(scope_of(w))]
unscored = lambda w: {
    name: PLAN.samples_file(name)
    for name in audit_of(w).datasets + scope_of(w).training
    if name not in scope_of(w).scored
}
gathered = lambda w: dict(running=[stage.name for stage in running(w)], cache=LAYOUT.work(w.audit))
# Every stage's declaration, and these parts of those that run.
stage_modules = lambda *parts: lambda w: [stage.module("stage") for stage in STAGES] + [
    stage.module(name) for stage in running(w) for part in parts if (name := getattr(stage, part))
]


rule record_provenance:
    input:
        spec=scoring_spec,
        samples=samples_of(lambda w: audit_of(w).datasets),
        generated=lambda w: [
            PLAN.sources_file(name)
            for name in PLAN.used([w.audit])[1]
            if PLAN.is_generated(name) and not PLAN.config.is_bare(name)
        ],
    output:
        provenance=result("provenance.json"),
        skipped=table("skipped"),
    log:
        f"{LOGS}/record_provenance/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "report.provenance:record_provenance",
            lambda w: PLAN.provenance(w.audit)
            | dict(datasets=audit_of(w).datasets, packages=package_versions(PLAN)),
        ),
    shell:
        SHELL


# Kept for those who name it, as in `--until diagnose`. Each of its tables has a rule of its own.


rule diagnose:
    input:
        after=[result(f"{name}.csv") for name in ("gaps", "estimates", "shift_samples", "leakage")],
    output:
        marker=f"{WORK}/diagnosed",
    log:
        f"{LOGS}/diagnose/{{audit}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=100,
    params:
        job=job("runner.umbrella:mark_done", umbrella=True),
    shell:
        SHELL


rule collect_findings:
    input:
        provenance=result("provenance.json"),
        tables=lambda w: made(scope_of(w), Table, fixes=False),
        files=lambda w: made(scope_of(w), Handover, fixes=False),
        after=lambda w: [f"{LAYOUT.work(w.audit)}/diagnosed"] if audit_of(w).reference else [],
    output:
        findings=result("findings.json"),
        said=f"{WORK}/said.json",
    log:
        f"{LOGS}/collect_findings/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "report.findings:collect_findings",
            lambda w: gathered(w) | dict(omitted=list(omitted(scope_of(w)))),
            imports=stage_modules("findings", "revise"),
        ),
    shell:
        SHELL


rule write_report:
    input:
        provenance=result("provenance.json"),
        tables=lambda w: made(scope_of(w), Table),
        files=lambda w: made(scope_of(w), Figure, Handover, Sheet),
        findings=result("findings.json"),
        said=f"{WORK}/said.json",
        after=lambda w: both_evaluated(w) + list(unscored(w).values()),
    output:
        report=report(
            LAYOUT.report("{audit}"),
            category="{audit}",
            subcategory="Report",
            labels={"page": "report"},
        ),
        anonymous_report=LAYOUT.anonymous_report("{audit}"),
        summary=result("summary.md"),
        verdicts=LAYOUT.verdicts("{audit}"),
        manifest=result("manifest.json"),
    log:
        f"{LOGS}/write_report/{{audit}}.log",
    benchmark:
        f"{LOGS}/write_report/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "report.jobs:write_report",
            lambda w: gathered(w)
            | dict(omitted=list(omitted(scope_of(w))))
            | dict(evaluated=evaluated(w), rival=rival(w), unscored=unscored(w)),
            imports=stage_modules("findings", "revise", "section", "view"),
        ),
    shell:
        SHELL
