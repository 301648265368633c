# What the rules of ../cohort.smk work out from their wildcards.


def selective_datasets(wildcards):
    """Those that may leave some of their table's rows out, or merge them."""
    datasets = {name: DATASETS[name] for name in scope_of(wildcards).scored}
    return {
        name: dataset
        for name, dataset in datasets.items()
        if dataset.table
        and (dataset.where or dataset.part or dataset.columns.weight or dataset.repeated_files)
    }


def selective_tables(wildcards):
    names = [name for name in selective_datasets(wildcards) if not PLAN.is_generated(name)]
    return [file for name in names for file in PLAN.table_files(name)]
