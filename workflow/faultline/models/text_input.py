"""How a text becomes a model's input, through a Hugging Face tokenizer file."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from faultline.arrays import Array
from faultline.config.inputs import TextEnd, Tokens
from faultline.data.kinds import TEXTS
from faultline.data.samples import Samples
from faultline.data.texts import split_texts
from faultline.digests import check_content
from faultline.errors import FaultlineError, import_extra, listing
from faultline.models.model_input import ModelInput
from faultline.models.port import Port

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

MASK = "attention_mask"
_TYPE_IDS = "token_type_ids"
_POSITIONS = "position_ids"
_OPTIONAL_INPUTS = (MASK, _TYPE_IDS, _POSITIONS)  # any other input takes the token ids


@cache
def _truncating_tokenizer(
    path: str, digest: str, max_tokens: int | None, side: TextEnd
) -> "Tokenizer":
    """The tokenizer, set to cut at `max_tokens` and not to pad."""
    tokenizer = _read_tokenizer(path, digest)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_tokens:
        tokenizer.enable_truncation(max_tokens, direction=side)
    return tokenizer


def _read_tokenizer(path: str, digest: str) -> "Tokenizer":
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
    truncation_side: TextEnd = "right"
    padding_side: TextEnd = "right"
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
        tokenizer = _truncating_tokenizer(
            self.tokenizer, self.digest, self.max_tokens, self.truncation_side
        )
        encodings = [_encode(tokenizer, sample) for sample in samples]
        longest = max(1, *map(len, encodings))
        length = self.max_tokens if self.fixed_length and self.max_tokens else longest
        return {name: self._padded_tensor(name, encodings, length) for name in self.dtypes}

    def _padded_tensor(self, name: str, encodings: Sequence["Encoding"], length: int) -> Array:
        filler = 0 if name in _OPTIONAL_INPUTS else self.pad_id or 0
        tensor = np.full((len(encodings), length), filler, self.dtypes[name])
        for row, encoding in zip(tensor, encodings, strict=True):
            start = length - len(encoding) if self.padding_side == "left" else 0
            row[start : start + len(encoding)] = _input_values(name, encoding)
        return tensor


def _encode(tokenizer: "Tokenizer", sample: str) -> "Encoding":
    texts = split_texts(sample)
    return tokenizer.encode(texts[0], pair=texts[1] if len(texts) == 2 else None)


def _input_values(name: str, encoding: "Encoding") -> Sequence[int]:
    if name == MASK:
        return encoding.attention_mask
    if name == _TYPE_IDS:
        return encoding.type_ids
    if name == _POSITIONS:
        return range(len(encoding))
    return encoding.ids


def infer_text_input(ports: Sequence[Port], tokens: Tokens) -> TextInput:
    """Complete `tokens` from the graph's inputs and the tokenizer, or say which key must be set."""
    ids_port = _token_ids_port(ports)
    fixed_length = ids_port.shape[1] if ids_port.shape else None
    if fixed_length and isinstance(tokens.max_tokens, int) and tokens.max_tokens < fixed_length:
        raise FaultlineError(
            f"it takes exactly {fixed_length} tokens. Set `text.max_tokens: {fixed_length}`"
        )
    digest = _tokenizer_digest(tokens.tokenizer)
    tokenizer = _read_tokenizer(tokens.tokenizer, digest)
    truncation = tokenizer.truncation or {}
    padding = tokenizer.padding or {}
    limit = fixed_length or tokens.max_tokens or truncation.get("max_length")
    pad_id = _infer_pad_id(tokenizer, tokens)
    if fixed_length and pad_id is None:
        raise FaultlineError(
            f"it takes exactly {fixed_length} tokens, and {tokens.tokenizer} does not say which "
            "token fills a shorter text. Set `text.pad_token` or `text.pad_id` as in training"
        )
    return TextInput(
        dtypes={port.name: port.dtype for port in ports},
        tokenizer=tokens.tokenizer,
        digest=digest,
        max_tokens=limit if isinstance(limit, int) else None,
        fixed_length=bool(fixed_length),
        truncation_side=tokens.truncation_side or truncation.get("direction", "right"),
        padding_side=tokens.padding_side or padding.get("direction", "right"),
        pad_id=pad_id,
    )


def _token_ids_port(ports: Sequence[Port]) -> Port:
    candidates = [port for port in ports if port.name not in _OPTIONAL_INPUTS]
    if len(candidates) == 1:
        port = candidates[0]
        if "int" in port.dtype and (not port.shape or len(port.shape) == 2):
            return port
    raise FaultlineError(
        f"it has the inputs {listing(port.name for port in ports)}. Export it to take a batch "
        f"of token ids, and beside them at most {listing(_OPTIONAL_INPUTS)}"
    )


def _tokenizer_digest(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError as error:
        raise FaultlineError(f"{path}: {error.strerror}. Correct `text.tokenizer`") from error


def _infer_pad_id(tokenizer: "Tokenizer", tokens: Tokens) -> int | None:
    if tokens.pad_id is not None:
        return tokens.pad_id
    if tokens.pad_token:
        pad_id = tokenizer.token_to_id(tokens.pad_token)
        if pad_id is None:
            raise FaultlineError(
                f"{tokens.tokenizer} has no token {tokens.pad_token!r}. Set `text.pad_id`"
            )
        return int(pad_id)
    if tokenizer.padding:
        return int(tokenizer.padding["pad_id"])
    usual_ids = (tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>"))
    return next((pad_id for pad_id in usual_ids if pad_id is not None), None)
