from studies.shift.design import PUBLISHED

with deferred_imports():
    from studies.shift.figures import plot_ablation, plot_shift_paper
    from studies.shift.scoring import score_shift
    from studies.shift.trials import join_ablation, run_ablation, run_trials

SHIFT_STUDY = EXPERIMENTS.shift
SHIFT_AUDITS = [name for name in STUDIES.audits_by_study["shift"] if not name.endswith(PUBLISHED)]
SHIFT_AUDITS_WITH_MODEL = [name for name in SHIFT_AUDITS if Scope(PLAN.config, name).scored]
SHIFT_PAIRS = [(audit, name) for audit in SHIFT_AUDITS for name in AUDITS[audit].candidates]
# The file of each test's result, with its audit.
SHIFT_RESULTS = {
    f"{LAYOUT.work(audit + suffix)}/shift/{candidate}/{test}-{distance}.json": audit
    for audit, candidate in SHIFT_PAIRS
    for test in SHIFT_STUDY.options.tests
    for distance in SHIFT_STUDY.options.distances_by_name()
    for suffix in ("", PUBLISHED)
}
STUDY_TARGETS.append(f"{RESULTS}/shift/rates.png")
if SHIFT_STUDY.ablation:
    STUDY_TARGETS.append(f"{RESULTS}/shift/ablation.png")


def trial_pair(wildcards):
    return [audit_of(wildcards).reference, wildcards.dataset]


def ablated_pair():
    """The reference and the first other candidate."""
    return AUDITS[SHIFT_STUDY.ablation].datasets[:2]


rule run_trials:
    input:
        embeddings=embeddings_of(trial_pair),
        samples=samples_of(trial_pair),
    output:
        rows=f"{WORK}/trials/{{dataset}}.json",
    log:
        f"{LOGS}/run_trials/{{audit}}@{{dataset}}.log",
    benchmark:
        f"{LOGS}/run_trials/{{audit}}@{{dataset}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(run_trials, reads=lambda w: SHIFT_STUDY.options.user_files()),
        audit=lambda w: w.audit,
        reference=lambda w: audit_of(w).reference,
        candidate=lambda w: w.dataset,
        options=SHIFT_STUDY.options,
        n_trials=SHIFT_STUDY.trials,
        n_points=SHIFT_STUDY.points,
        seed=SEED,
    shell:
        SHELL


rule run_ablation:
    input:
        embeddings=lambda w: [
            PLAN.extracted_file(SHIFT_STUDY.ablation, name, "embeddings")
            for name in ablated_pair()
        ],
        samples=lambda w: PLAN.samples_file(ablated_pair()[-1]),
        predictions=f"{RESULTS}/{SHIFT_STUDY.ablation}/predictions.csv",
    output:
        table=f"{STUDY_CACHE}/shift/ablation-{{distance}}.csv",
    log:
        f"{LOGS}/run_ablation/{{distance}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(run_ablation),
        candidate=lambda w: ablated_pair()[-1],
        distance=lambda w: w.distance,
        n_concentrations=SHIFT_STUDY.concentrations,
        seed=SEED,
    shell:
        SHELL


rule join_ablation:
    input:
        parts=[f"{STUDY_CACHE}/shift/ablation-{name}.csv" for name in ("energy", "local_energy")],
    output:
        table=f"{RESULTS}/shift/ablation.csv",
    log:
        f"{LOGS}/join_ablation/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(join_ablation),
    shell:
        SHELL


rule plot_ablation:
    input:
        table=f"{RESULTS}/shift/ablation.csv",
    output:
        figure=study_figure("shift", "ablation"),
    log:
        f"{LOGS}/plot_ablation/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_ablation),
    shell:
        SHELL


rule score_shift:
    input:
        results=list(SHIFT_RESULTS),
        performance=[f"{RESULTS}/{name}/performance.csv" for name in SHIFT_AUDITS_WITH_MODEL],
        trials=[f"{LAYOUT.work(audit)}/trials/{name}.json" for audit, name in SHIFT_PAIRS],
    output:
        tests=study_table("shift", "tests"),
        rates=study_table("shift", "rates"),
        scatter=f"{RESULTS}/shift/scatter.csv",
        verdicts=verdicts_file("shift"),
    log:
        f"{LOGS}/score_shift/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(score_shift),
        audit_of_result=list(SHIFT_RESULTS.values()),
        references={name: AUDITS[name].reference for name in SHIFT_AUDITS},
        audits_with_model=SHIFT_AUDITS_WITH_MODEL,
    shell:
        SHELL


rule plot_shift_paper:
    input:
        rates_table=f"{RESULTS}/shift/rates.csv",
        scatter_table=f"{RESULTS}/shift/scatter.csv",
    output:
        rates=study_figure("shift", "rates"),
        scatter=study_figure("shift", "scatter"),
    log:
        f"{LOGS}/plot_shift_paper/shift.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_shift_paper),
    shell:
        SHELL
