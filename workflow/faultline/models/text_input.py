"""How a text becomes a model's input, through a Hugging Face tokenizer file."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from faultline.arrays import Array
from faultline.config.inputs import End, Tokens
from faultline.data.kinds import TEXTS
from faultline.data.samples import Samples
from faultline.data.text_pairs import split_texts
from faultline.digests import check_content
from faultline.errors import FaultlineError, import_extra, listing
from faultline.models.model_input import ModelInput
from faultline.models.port import Port

MASK = "attention_mask"
_FIELDS = {MASK: "attention_mask", "token_type_ids": "type_ids", "position_ids": ""}


@cache
def _tokenizer(path: str, digest: str, most: int | None, side: End) -> Any:
    """The tokenizer, set to cut at `most` tokens and not to pad."""
    tokenizer = _read_tokenizer(path, digest)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if most:
        tokenizer.enable_truncation(most, direction=side)
    return tokenizer


def _read_tokenizer(path: str, digest: str) -> Any:
    tokenizers = import_extra("tokenizers", "text")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(path)
    except Exception as error:  # the library raises plain exceptions
        raise FaultlineError(
            f"{path} cannot be read as a tokenizer ({error}). Give the model's tokenizer.json"
        ) from error
    check_content(digest, path)
    return tokenizer


@dataclass(frozen=True)
class TextInput(ModelInput[str]):
    dtypes: dict[str, str]  # by input
    tokenizer: str
    digest: str
    max_tokens: int | None
    fixed_length: bool
    truncation_side: End = "right"
    padding_side: End = "right"
    pad_id: int | None = None  # None where texts must not be padded
    kind: Literal["text"] = "text"

    input_kind = TEXTS
    settings_to_check = "`text.max_tokens` and `batch`"

    @property
    def one_at_a_time(self) -> bool:
        """With no mask, the model would read the padding. On the left, it moves the tokens."""
        can_pad = MASK in self.dtypes and self.padding_side == "right" and self.pad_id is not None
        return not (can_pad or self.fixed_length)

    def load_sample(self, samples: Samples, index: int) -> str:
        return samples.sources[index]

    def relocated(self, move: Callable[[str], str]) -> Self:
        return replace(self, tokenizer=move(str(Path(self.tokenizer))))

    def example(self, rng: np.random.Generator) -> str:
        return " ".join(rng.choice(["a", "good", "bad", "day", "it", "was", "not"], 12))

    def _feed(self, samples: Sequence[str]) -> dict[str, Array]:
        tokenizer = _tokenizer(self.tokenizer, self.digest, self.max_tokens, self.truncation_side)
        encoded = [tokenizer.encode(*split_texts(sample)) for sample in samples]
        longest = max(1, *map(len, encoded))
        length = self.max_tokens if self.fixed_length and self.max_tokens else longest
        feed = {}
        for name, dtype in self.dtypes.items():
            field = _FIELDS.get(name, "ids")
            pad = (self.pad_id or 0) if field == "ids" else 0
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
    if fixed and isinstance(given.max_tokens, int) and given.max_tokens < fixed:
        raise FaultlineError(f"it takes exactly {fixed} tokens. Set `text.max_tokens: {fixed}`")
    try:
        digest = hashlib.sha256(Path(given.tokenizer).read_bytes()).hexdigest()
    except OSError as error:
        raise FaultlineError(
            f"{given.tokenizer}: {error.strerror}. Correct `text.tokenizer`"
        ) from error
    tokenizer = _read_tokenizer(given.tokenizer, digest)
    truncation = tokenizer.truncation or {}
    padding = tokenizer.padding or {}
    limit = fixed or given.max_tokens or truncation.get("max_length")
    pad_id = _pad_id(tokenizer, given)
    if fixed and pad_id is None:
        raise FaultlineError(
            f"it takes exactly {fixed} tokens, and {given.tokenizer} does not say which token "
            "fills a shorter text. Set `text.pad_token` or `text.pad_id` as in training"
        )
    return TextInput(
        dtypes={port.name: port.dtype for port in ports},
        tokenizer=given.tokenizer,
        digest=digest,
        max_tokens=limit if isinstance(limit, int) else None,
        fixed_length=bool(fixed),
        truncation_side=given.truncation_side or truncation.get("direction", "right"),
        padding_side=given.padding_side or padding.get("direction", "right"),
        pad_id=pad_id,
    )


def _pad_id(tokenizer: Any, given: Tokens) -> int | None:
    if given.pad_id is not None:
        return given.pad_id
    if given.pad_token:
        if (number := tokenizer.token_to_id(given.pad_token)) is None:
            raise FaultlineError(
                f"{given.tokenizer} has no token {given.pad_token!r}. Set `text.pad_id`"
            )
        return int(number)
    if tokenizer.padding:
        return int(tokenizer.padding["pad_id"])
    usual = (tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>"))
    return next((number for number in usual if number is not None), None)
