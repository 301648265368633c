# What the rules of ../describe.smk work out from their wildcards.


def describer_file(file):
    return lambda w: pretrained_file(audit_of(w).describe.model, file)


def own_describer_files(wildcards):
    return own_pretrained_files(audit_of(wildcards).describe.model, WEIGHTS_FILE, TOKENIZER_FILE)
