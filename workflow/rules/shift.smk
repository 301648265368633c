from faultline.stages.shift.config import Shift
from faultline.stages.shift.plan import (
    count_permutations,
    naming_for_test,
    naming_of,
    result_files,
    settings_of_test,
)

with deferred_imports():
    from faultline.stages.shift.figures import plot_noise, plot_shift
    from faultline.stages.shift.jobs import (
        collect_shift_tests,
        compare_columns,
        estimate_class_mix,
        project_embeddings,
        run_on_perturbed,
        run_shift_test,
        trace_shift,
    )
    from faultline.stages.shift.scores import compare_scores


include: "functions/shift.smk"


wildcard_constraints:
    test=r"[a-z]+",
    distance=r"\w+",


rule run_shift_test:
    input:
        embeddings=embeddings_of(compared_pair),
        samples=samples_of(compared_pair),
    output:
        result=f"{WORK}/shift/{{dataset}}/{{test}}-{{distance}}.json",
    log:
        f"{LOGS}/run_shift_test/{{audit}}@{{dataset}}@{{test}}@{{distance}}.log",
    benchmark:
        f"{LOGS}/run_shift_test/{{audit}}@{{dataset}}@{{test}}@{{distance}}.tsv"
    priority: FIRST_AND_LONG
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(run_shift_test, reads=lambda w: audit_of(w).shift.user_files(w.distance)),
        candidate=lambda w: w.dataset,
        test=lambda w: w.test,
        distance=lambda w: audit_of(w).shift.distances_by_name()[w.distance],
        settings=lambda w: settings_of_test(scope_of(w), w.test),
        permutations=lambda w: count_permutations(scope_of(w)),
        naming=lambda w: naming_for_test(PLAN, scope_of(w), w.test),
        seed=SEED,
    shell:
        SHELL


rule collect_shift_tests:
    input:
        results=lambda w: result_files(PLAN, scope_of(w)),
    output:
        tests=table("shift/tests"),
        distances=table("shift/distances"),
        noise=table("shift/noise"),
        verdicts=table("shift/verdicts"),
    log:
        f"{LOGS}/collect_shift_tests/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(collect_shift_tests),
        level=lambda w: audit_of(w).shift.level,
    shell:
        SHELL


rule project_embeddings:
    input:
        embeddings=embeddings_of(compared_all),
        samples=samples_of(compared_all),
    output:
        table=table("shift/map"),
    log:
        f"{LOGS}/project_embeddings/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(project_embeddings),
        candidates=lambda w: audit_of(w).candidates,
        seed=SEED,
    shell:
        SHELL


rule plot_shift:
    input:
        tests=result("shift/tests.csv"),
        distances=result("shift/distances.csv"),
        points=result("shift/map.csv"),
    output:
        strips=figure("shift/distances"),
        embedding_map=figure("shift/map"),
    log:
        f"{LOGS}/plot_shift/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_shift),
    shell:
        SHELL


rule plot_noise:
    input:
        tests=result("shift/tests.csv"),
        noise=result("shift/noise.csv"),
    output:
        figure=figure("shift/noise"),
    log:
        f"{LOGS}/plot_noise/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_noise),
        criterion=lambda w: audit_of(w).shift.criterion,
    shell:
        SHELL


rule trace_shift:
    input:
        samples=samples_of(lambda w: audit_of(w).datasets),
        embeddings=embeddings_of(lambda w: audit_of(w).datasets),
    output:
        subgroups=table("shift_subgroups"),
        top_samples=table("shift_samples"),
        sizes=f"{WORK}/shift_sizes.json",
        ranking=f"{WORK}/shift_strangest.json",
    log:
        f"{LOGS}/trace_shift/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
    params:
        job=job(trace_shift),
        candidates=lambda w: audit_of(w).datasets[1:],
        scored=lambda w: scope_of(w).scored,
        seed=SEED,
    shell:
        SHELL


rule test_perturbed_sets:
    input:
        samples=reference_samples,
        reference=lambda w: PLAN.extracted_file(w.audit, audit_of(w).reference, "embeddings"),
        chosen=f"{WORK}/robustness/chosen.npy",
        embeddings=lambda w: robustness_of(w).set_files("embeddings.npy")[1:],
    output:
        verdicts=f"{WORK}/robustness/noticed.json",
    log:
        f"{LOGS}/test_perturbed_sets/{{audit}}.log",
    benchmark:
        f"{LOGS}/test_perturbed_sets/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        job=job(run_on_perturbed, reads=lambda w: scope_of(w).settings(Shift).user_files()),
        shift=lambda w: scope_of(w).settings(Shift),
        decision=lambda w: PLAN.label_decision(w.audit),
        perturbations=lambda w: robustness_of(w).perturbations,
        severities=lambda w: robustness_of(w).severities,
        seed=SEED,
    shell:
        SHELL


rule estimate_class_mix:
    input:
        embeddings=embeddings_of(compared_all),
        samples=samples_of(compared_all),
    output:
        table=table("shift/class_mix"),
    log:
        f"{LOGS}/estimate_class_mix/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(estimate_class_mix),
        candidates=lambda w: audit_of(w).candidates,
        naming=lambda w: naming_of(PLAN, scope_of(w)),
        seed=SEED,
    shell:
        SHELL


rule compare_columns:
    input:
        features=lambda w: [PLAN.features_file(name) for name in compared_all(w)],
        samples=samples_of(compared_all),
    output:
        table=table("shift/columns"),
    log:
        f"{LOGS}/compare_columns/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(compare_columns),
        candidates=lambda w: audit_of(w).candidates,
        seed=SEED,
    shell:
        SHELL


rule compare_scores:
    input:
        after=prediction_paths,
    output:
        table=table("score_shifts"),
    log:
        f"{LOGS}/compare_scores/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(compare_scores),
        prediction_files=prediction_files,
    shell:
        SHELL
