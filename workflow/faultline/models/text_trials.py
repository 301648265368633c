"""What trial runs show of a text model: how long a text it takes, and whether padding matters."""

from dataclasses import replace

import numpy as np

from faultline.errors import FaultlineError
from faultline.models.network import Network
from faultline.models.spec import ModelSpec
from faultline.models.text_input import TextInput

_USUAL_LIMIT = 512  # BERT's
_TEXTS = ("good", "it was bad", "it was not a good day", "a bad day it was not a good day it was")


def with_length_tried(spec: ModelSpec) -> ModelSpec:
    """For a model whose limit nothing states. Texts are cut only if it fails on long ones."""
    assert isinstance(spec.input, TextInput)
    long_text = "a " * (_USUAL_LIMIT + 8)
    try:
        Network(replace(spec, batch=1)).run(spec.input.feed([long_text]))
    except FaultlineError:
        return replace(spec, input=replace(spec.input, max_tokens=_USUAL_LIMIT))
    return spec


def with_padding_tried(spec: ModelSpec) -> ModelSpec:
    """Texts go in one at a time if padding changes their scores.

    It does in a decoder that finds the last token by another pad token than the tokenizer's.
    """
    form = spec.input
    assert isinstance(form, TextInput)
    if form.fixed_length or form.one_at_a_time:
        return spec
    network = Network(replace(spec, batch=1))
    alone = np.vstack([network.run(form.feed([text]))[0] for text in _TEXTS])
    padded = network.run(form.feed(_TEXTS))[0]
    if np.abs(alone - padded).max() <= 1e-4 * np.abs(alone).max():
        return spec
    return replace(spec, input=replace(form, pad_id=None), batch=1)
