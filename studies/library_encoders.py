# mypy: disable-error-code="import-not-found, import-untyped"
"""Records what transformers computes with the models whose graphs we build ourselves.

Run it from the checkout, in an environment with torch, transformers and sentencepiece.
"""

import json
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

RECORD = Path("tests/models/library_encoders.json")
_N_KEPT = 12  # of each vector's values
_TEXTS = ["a photo of a dog", "What a dull, overlong film from France."]
_SIGLIP = "google/siglip-base-patch16-224"
_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def main() -> None:
    y, x = np.indices((150, 200))
    image = Image.fromarray(np.dstack([x, y, x * y % 256]).astype(np.uint8))

    siglip = transformers.AutoModel.from_pretrained(_SIGLIP)
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(_SIGLIP)(
        image, return_tensors="pt"
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(_SIGLIP)
    tokens = tokenizer(_TEXTS, padding="max_length", return_tensors="pt")["input_ids"]
    matched = siglip(input_ids=tokens, **pixels)

    scaled = np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC)) / 255
    normal = (scaled - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    dino = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    patches = dino(torch.tensor(normal).float().permute(2, 0, 1)[None]).last_hidden_state[0, 1:]

    sentiment = transformers.AutoModelForSequenceClassification.from_pretrained(_SENTIMENT)
    words = transformers.AutoTokenizer.from_pretrained(_SENTIMENT)
    record = {
        "transformers": transformers.__version__,
        "texts": _TEXTS,
        "siglip_image": matched.image_embeds[0, :_N_KEPT].tolist(),
        "siglip_matches": (matched.logits_per_image[0] - siglip.logit_bias).tolist(),
        "dino_patch_37": patches[37, :_N_KEPT].tolist(),
        "sentiment_logits": sentiment(
            **words(_TEXTS, padding=True, return_tensors="pt")
        ).logits.tolist(),
    }
    RECORD.write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
