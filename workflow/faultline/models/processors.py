"""How transformers prepares a text or a sound for a model, as keys of `text` and `audio`."""

from collections.abc import Mapping

from faultline.errors import FaultlineError
from faultline.models.image_processors import Keys

_NO_LIMIT = 1e20  # transformers reads a larger `model_max_length` as none
_ROTARY = ("rope_theta", "rope_parameters", "global_rope_theta", "rotary_dim", "rotary_pct")
# These number their positions from 2, so they have two fewer than their config says.
_FROM_TWO = (
    "roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "data2vec-text", "ibert", "xmod",
)  # fmt: skip
_LEFT_PADDING = ("Llama", "CodeLlama", "Gemma", "Cohere", "XLNet")  # unless the file says otherwise
_WAVEFORM_KEYS = {
    "feature_extractor_type", "processor_class", "sampling_rate", "do_normalize", "feature_size",
    "padding_side", "padding_value", "return_attention_mask",
}  # fmt: skip


def is_for_sounds(processor: Keys) -> bool:
    return "sampling_rate" in processor or "Wav2Vec2" in str(
        processor.get("feature_extractor_type")
    )


def from_feature_extractor(given: Keys) -> Keys:
    """From a preprocessor_config.json."""
    name = str(given.get("feature_extractor_type"))
    if name != "Wav2Vec2FeatureExtractor":
        raise FaultlineError(f"{name}'s spectrogram is not supported")
    for key in sorted(set(given) - _WAVEFORM_KEYS):
        raise FaultlineError(f"its `{key}` is not supported")
    rate = given.get("sampling_rate", 16_000)
    return {"audio": {"rate": rate, "standardise": given.get("do_normalize", True)}}


def from_tokenizer(settings: Keys, model: Keys) -> Keys:
    """The keys of `text` that a tokenizer_config.json and a config.json settle."""
    keys = {key: settings[key] for key in ("truncation_side", "padding_side") if settings.get(key)}
    if str(settings.get("tokenizer_class")).partition("Tokenizer")[0] in _LEFT_PADDING:
        keys.setdefault("padding_side", "left")
    if limit := _token_limit(settings, model):
        keys["max_tokens"] = limit
    token = settings.get("pad_token")
    pad_id = model.get("pad_token_id")
    if token:
        keys["pad_token"] = token["content"] if isinstance(token, Mapping) else token
    elif isinstance(pad_id, int) and pad_id >= 0:
        keys["pad_id"] = pad_id
    return keys


def _token_limit(settings: Keys, model: Keys) -> int | str | None:
    """Where transformers cuts a text, or else where the model's table of positions ends."""
    stated = settings.get("model_max_length")
    limits = [int(stated)] if stated and stated <= _NO_LIMIT else []
    if any(key in model for key in _ROTARY) or model.get("position_biased_input") is False:
        return limits[0] if limits else "unlimited"
    positions = model.get("max_position_embeddings") or model.get("n_positions") or 0
    if positions > 0:
        limits.append(positions - 2 if model.get("model_type") in _FROM_TWO else positions)
    return min(limits, default=None)
