"""How a text becomes a model's input, through a Hugging Face tokenizer file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from faultline.core.arrays import Array
from faultline.core.config.inputs import End, Tokens
from faultline.core.data.text_pairs import split_texts
from faultline.core.digests import check_content
from faultline.core.errors import FaultlineError, import_extra, listing
from faultline.core.models.port import Port

MASK = "attention_mask"
_FIELDS = {MASK: "attention_mask", "token_type_ids": "type_ids", "position_ids": ""}
_USUAL_LIMIT = 512


@cache
def _tokenizer(path: str, digest: str, most: int | None, side: End) -> tuple[Any, dict[str, Any]]:
    """The tokenizer, set to cut and not to pad, and how it would pad."""
    tokenizers = import_extra("tokenizers", "text")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(path)
    except Exception as error:  # the library raises plain exceptions
        raise FaultlineError(
            f"{path} cannot be read as a tokenizer ({error}). Give the model's tokenizer.json"
        ) from error
    check_content(digest, path)
    known = [tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>")]
    padding = tokenizer.padding or {"pad_id": next((i for i in known if i is not None), 0)}
    tokenizer.no_padding()
    if most:
        tokenizer.enable_truncation(most, direction=side)
    return tokenizer, padding


@dataclass(frozen=True)
class TextInput:
    dtypes: dict[str, str]  # by input
    tokenizer: str
    digest: str
    max_tokens: int
    fixed_length: bool
    truncation_side: End = "right"
    padding_side: End = "right"
    kind: Literal["text"] = "text"

    @property
    def one_at_a_time(self) -> bool:
        """With no mask, the model would read the padding. On the left, it moves the tokens."""
        return (MASK not in self.dtypes or self.padding_side == "left") and not self.fixed_length

    def load(self, source: str) -> str:
        return source

    def example(self, rng: np.random.Generator) -> str:
        return " ".join(rng.choice(["a", "good", "bad", "day", "it", "was", "not"], 12))

    def feed(self, samples: Sequence[str]) -> dict[str, Array]:
        cutting = self.max_tokens, self.truncation_side
        tokenizer, padding = _tokenizer(self.tokenizer, self.digest, *cutting)
        encoded = [tokenizer.encode(*split_texts(sample)) for sample in samples]
        length = self.max_tokens if self.fixed_length else max(1, *map(len, encoded))
        feed = {}
        for name, dtype in self.dtypes.items():
            pad, field = 0 if name in _FIELDS else padding["pad_id"], _FIELDS.get(name, "ids")
            feed[name] = np.full((len(samples), length), pad, dtype)
            for row, tokens in zip(feed[name], encoded, strict=True):
                start = length - len(tokens) if self.padding_side == "left" else 0
                values = getattr(tokens, field) if field else range(len(tokens))
                row[start : start + len(tokens)] = values
        return feed


def infer_text_input(ports: Sequence[Port], given: Tokens) -> TextInput:
    ids = [port for port in ports if port.name not in _FIELDS]
    if len(ids) != 1 or "int" not in ids[0].dtype or len(ids[0].shape or "--") != 2:
        raise FaultlineError(
            f"it has the inputs {listing(port.name for port in ports)}. Export it to take a batch "
            f"of token ids, and beside them at most {listing(_FIELDS)}"
        )
    fixed = (ids[0].shape or (None, None))[1]
    if fixed and (given.max_tokens or fixed) < fixed:
        raise FaultlineError(f"it takes exactly {fixed} tokens. Remove `text.max_tokens`")
    try:
        digest = hashlib.sha256(Path(given.tokenizer).read_bytes()).hexdigest()
    except OSError as error:
        raise FaultlineError(
            f"{given.tokenizer}: {error.strerror}. Correct `text.tokenizer`"
        ) from error
    tokenizer, padding = _tokenizer(given.tokenizer, digest, None, "right")
    truncation = tokenizer.truncation or {}
    return TextInput(
        dtypes={port.name: port.dtype for port in ports},
        tokenizer=given.tokenizer,
        digest=digest,
        max_tokens=fixed or given.max_tokens or truncation.get("max_length", _USUAL_LIMIT),
        fixed_length=bool(fixed),
        truncation_side=given.truncation_side or truncation.get("direction", "right"),
        padding_side=given.padding_side or padding.get("direction", "right"),
    )
