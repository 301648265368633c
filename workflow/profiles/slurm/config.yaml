# faultline run CONFIG --profile workflow/profiles/slurm
# Needs the extra `slurm`, and the project and its environment on a file system that all nodes share.
executor: slurm
jobs: 100
cores: 8 # the most that one job asks for
retries: 2
rerun-incomplete: true
keep-going: true
latency-wait: 60

# Minutes and megabytes, for ResNet-18 at 224 px and the default `shard_size`. A retry gets more.
# A rule that is not listed asks for the memory that it states itself.
default-resources:
  runtime: 10 * attempt
  # slurm_partition: NAME
  # slurm_account: NAME
# A rule that calls a model asks for `gpu: 1` where the model's `provider` is a GPU's.
set-resources:
  list_sources: &long {runtime: 60 * attempt, mem_mb: 2000 * attempt}
  embed_shard: &shard {runtime: 30 * attempt, mem_mb: 2000 * attempt}
  measure_bounds_shard: *shard
  score_regions_shard: *shard
  run_perturbation_shard: *shard
  map_saliency_shard: *long
  search_flips: *long
  sample_perturbations: *long
  sample_regions: *long
  try_shortcuts: *shard
  compare_mechanisms: *shard
  review_labels: *shard
  estimate_accuracy: *shard
  measure_labels: *shard
  watch_windows: *long
  repair_model: *shard
  test_perturbed_sets: *shard
  run_shift_test: *shard
  train_model: &large {runtime: 60 * attempt, mem_mb: 4000 * attempt}
  find_leaks: *large
  trace_shift: *large
  measure_classes: *large
  measure_performance: *shard
  search_slices: *large
  write_report: *shard

# Small rules that follow each other share one place in the queue.
groups:
  list_sources: table
  read_attributes: table
  score_regions: regions
  summarise_regions: regions
  collect_shift_tests: shift
  plot_shift: shift
  plot_noise: shift
  import_table: table
  import_scores: table
  import_features: table
  measure_performance: performance
  plot_performance: performance
  measure_classes: performance
  plot_classes: performance
  plot_scores: performance
  judge_requirements: performance
  run_perturbation: robustness
  summarise_robustness: robustness
  review_labels: labels
  plot_disagreement: labels
  search_slices: slices
  plot_slices: slices
  record_provenance: report
  summarise_first_results: report
  collect_findings: report
  repair_model: report
  plot_repair: report
  write_report: report
  watch_windows: monitor
  plot_timeline: monitor
