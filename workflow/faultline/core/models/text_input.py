"""How a text becomes a model's input, through a Hugging Face tokenizer file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from faultline.core.arrays import Array
from faultline.core.config.inputs import Tokens
from faultline.core.digests import check_content
from faultline.core.errors import FaultlineError, import_extra, listing
from faultline.core.models.port import Port

MASK = "attention_mask"
_FIELDS = {MASK: "attention_mask", "token_type_ids": "type_ids"}
_USUAL_LIMIT = 512


@cache
def _tokenizer(path: str, digest: str, most: int | None) -> tuple[Any, int]:
    """The tokenizer, set to cut and not to pad, and the id to pad with."""
    tokenizers = import_extra("tokenizers", "text")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(path)
    except Exception as error:  # the library raises plain exceptions
        raise FaultlineError(
            f"{path} cannot be read as a tokenizer ({error}). Give the model's tokenizer.json"
        ) from error
    check_content(digest, path)
    known = [tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>")]
    pad = (tokenizer.padding or {}).get("pad_id", next((i for i in known if i is not None), 0))
    tokenizer.no_padding()
    if most:
        tokenizer.enable_truncation(most)
    return tokenizer, pad


@dataclass(frozen=True)
class TextInput:
    dtypes: dict[str, str]  # by input
    tokenizer: str
    digest: str
    max_tokens: int
    fixed_length: bool
    kind: Literal["text"] = "text"

    @property
    def one_at_a_time(self) -> bool:
        """With no mask, the model would read the padding."""
        return MASK not in self.dtypes and not self.fixed_length

    def load(self, source: str) -> str:
        return source

    def example(self, rng: np.random.Generator) -> str:
        return " ".join(rng.choice(["a", "good", "bad", "day", "it", "was", "not"], 12))

    def feed(self, samples: Sequence[str]) -> dict[str, Array]:
        tokenizer, pad = _tokenizer(self.tokenizer, self.digest, self.max_tokens)
        encoded = [tokenizer.encode(text) for text in samples]
        length = self.max_tokens if self.fixed_length else max(1, *map(len, encoded))
        feed = {}
        for name, dtype in self.dtypes.items():
            feed[name] = np.full((len(samples), length), 0 if name in _FIELDS else pad, dtype)
            for row, tokens in zip(feed[name], encoded, strict=True):
                row[: len(tokens)] = getattr(tokens, _FIELDS.get(name, "ids"))
        return feed


def infer_text_input(ports: Sequence[Port], given: Tokens) -> TextInput:
    ids = [port for port in ports if port.name not in _FIELDS]
    if len(ids) != 1 or "int" not in ids[0].dtype or len(ids[0].shape or "--") != 2:
        raise FaultlineError(
            f"it has the inputs {listing(port.name for port in ports)}. Export it to take a batch "
            f"of token ids, and beside them at most {listing(_FIELDS)}"
        )
    fixed = (ids[0].shape or (None, None))[1]
    if fixed and given.max_tokens not in (None, fixed):
        raise FaultlineError(f"it takes exactly {fixed} tokens. Remove `text.max_tokens`")
    try:
        digest = hashlib.sha256(Path(given.tokenizer).read_bytes()).hexdigest()
    except OSError as error:
        raise FaultlineError(
            f"{given.tokenizer}: {error.strerror}. Correct `text.tokenizer`"
        ) from error
    own = (_tokenizer(given.tokenizer, digest, None)[0].truncation or {}).get("max_length")
    most = fixed or given.max_tokens or own or _USUAL_LIMIT
    dtypes = {port.name: port.dtype for port in ports}
    return TextInput(dtypes, given.tokenizer, digest, most, bool(fixed))
