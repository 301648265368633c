# What the rules of ../models.smk work out from their wildcards.


def model_input(path):
    """Ancient if it is the user's own, since it is judged by its content."""
    return path if path.startswith(f"{RESULTS}/_models/") else ancient(path)


def model_files(wildcards):
    return PLAN.user_model_files(wildcards.model)


def weights_files(wildcards):
    return [PLAN.weights_file(wildcards.model)]


def extracted_parts(file):
    folder = lambda w: f"{CACHE}/extracted/{w.model}/{w.dataset}"
    return lambda w: Shards(PLAN, w.dataset).files(folder(w), file)
