# What the rules of ../shortcuts.smk work out from their wildcards.


def object_weights(wildcards):
    source = audit_of(wildcards).shortcuts.objects
    return [pretrained_file(source, WEIGHTS_FILE)] if source else []


def files_for_shortcuts(wildcards):
    source = audit_of(wildcards).shortcuts.objects
    return reference_masks(wildcards) + own_pretrained_files(source, WEIGHTS_FILE)


def expected_features(wildcards):
    """By class. The concepts that `mechanisms` expects count too, with those of its notes."""
    audit = audit_of(wildcards)
    sources = [audit.shortcuts.expected]
    if audit.mechanisms:
        sources.append(audit.mechanisms.expected)
        if audit.mechanisms.knowledge:
            classes = decision_of(wildcards).classes
            sources.append(read_expected(Path(audit.mechanisms.knowledge), classes))
    expected = {}
    for source in sources:
        for name, concepts in source.items():
            expected.setdefault(name, []).extend(concepts)
    return expected
