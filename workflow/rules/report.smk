from datetime import date

from faultline.auditing.acceptance import ended_ids
from faultline.deferred import Function
from faultline.auditing.stage import CacheFile, Figure, Sheet, Table
from faultline.layout import ANONYMOUS_FINDINGS
from faultline.runner.code_digest import package_versions
from faultline.runner.outputs import first_stages, omitted_stages, output_paths

with deferred_imports():
    from faultline.report.findings import collect_findings
    from faultline.report.jobs import write_report
    from faultline.report.provenance import record_provenance
    from faultline.report.summary import summarise_first_results


include: "functions/report.smk"


# The findings with the questions that they answer, and what was not checked.
COLLECTED_FINDINGS = f"{WORK}/collected_findings.json"
REPORTING = ("findings", "revise", "section", "view", "select")


rule record_provenance:
    input:
        spec=scoring_spec,
        samples=samples_of(lambda w: audit_of(w).datasets),
        generated=generated_sources,
    output:
        provenance=result("provenance.json"),
        skipped=table("skipped"),
    log:
        f"{LOGS}/record_provenance/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(record_provenance),
        config=lambda w: PLAN.recorded_config(w.audit),
        model_name=lambda w: audit_of(w).model,
        embedding=lambda w: scope_of(w).model.embedding if audit_of(w).model else None,
        hashes=lambda w: PLAN.dataset_hashes(w.audit),
        model_remarks=lambda w: PLAN.model_remarks(w.audit),
        decision=lambda w: decision_of(w).without_chosen_threshold() if audit_of(w).model else None,
        datasets=lambda w: audit_of(w).datasets,
        packages=lambda w: package_versions(PLAN),
        in_conda=USES_CONDA,
    shell:
        SHELL


rule summarise_first_results:
    input:
        provenance=result("provenance.json"),
        tables=first_outputs(Table),
        files=first_outputs(CacheFile),
    output:
        summary=LAYOUT.first_results("{audit}"),
    log:
        f"{LOGS}/summarise_first_results/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            summarise_first_results,
            also_runs=stage_functions(cheap_stages, "findings", "revise", "section"),
        ),
        running=lambda w: [stage.name for stage in cheap_stages(w)],
        cache=lambda w: LAYOUT.work(w.audit),
    shell:
        SHELL


rule collect_findings:
    input:
        provenance=result("provenance.json"),
        tables=outputs_before_repair(Table),
        files=outputs_before_repair(CacheFile),
    output:
        findings=result("findings.json"),
        collected=COLLECTED_FINDINGS,
    log:
        f"{LOGS}/collect_findings/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(collect_findings, also_runs=stage_functions(running_stages, "findings", "revise")),
        running=lambda w: [stage.name for stage in running_stages(w)],
        cache=lambda w: LAYOUT.work(w.audit),
        omitted=lambda w: list(omitted_stages(scope_of(w))),
        accepted=lambda w: PLAN.accepted(w.audit),
        ended=lambda w: ended_ids(PLAN.accepted(w.audit), date.today()),
    shell:
        SHELL


rule write_report:
    input:
        provenance=result("provenance.json"),
        tables=lambda w: output_paths(scope_of(w), Table),
        files=lambda w: output_paths(scope_of(w), Figure, CacheFile, Sheet),
        findings=result("findings.json"),
        collected=COLLECTED_FINDINGS,
        logged_features=logged_features,
        after=lambda w: [*both_models_paths(w), *unscored_samples(w).values(), *first_summary(w)],
    output:
        report=report(
            LAYOUT.report("{audit}"),
            category="{audit}",
            subcategory="Report",
            labels={"page": "report"},
        ),
        anonymous_report=LAYOUT.anonymous_report("{audit}"),
        anonymous_findings=result(ANONYMOUS_FINDINGS),
        summary=result("summary.md"),
        latex_tables=result("tables.tex"),
        word_tables=result("tables.html"),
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
        job=job(write_report, also_runs=stage_functions(running_stages, *REPORTING)),
        running=lambda w: [stage.name for stage in running_stages(w)],
        cache=lambda w: LAYOUT.work(w.audit),
        omitted=lambda w: list(omitted_stages(scope_of(w))),
        prediction_files=prediction_files,
        compared=compared_files,
        unscored=unscored_samples,
    shell:
        SHELL
