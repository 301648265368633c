"""Finds planted strings in a file, whether they are plain, packed or hashed."""

import base64
import hashlib
import io
import json
import re
import zlib
from contextlib import suppress

from PIL import Image

STEM = "qzmark"  # in every planted string
_MEDIA = re.compile(rb"data:(?:image|audio)/\w+;base64,([A-Za-z0-9+/=]+)")
_PREFIX_BYTES = 6  # the shortest hash that Faultline has ever written
_DEPTH = 3  # the most layers of packing that are undone


def _hashes(content):
    for name in ("md5", "sha1", "sha256", "sha512", "sha3_256", "blake2s"):
        yield hashlib.new(name, content).digest()
    for size in (6, 8, 16, 32, 64):
        yield hashlib.blake2b(content, digest_size=size).digest()


def hash_prefixes(planted):
    """Of each string as it is, in lower case, and as the JSON list that `text_digest` hashes."""
    spellings = {form for text in planted for form in (text, text.lower(), json.dumps([text]))}
    return {digest[:_PREFIX_BYTES] for text in spellings for digest in _hashes(text.encode())}


def _unpack_once(content):
    """Yield all that decodes as hex, base 64, gzip or zlib, at any alignment."""
    for run in re.findall(rb"[0-9a-fA-F]{12,}", content):
        for part in (run, run[1:]):
            yield bytes.fromhex(part[: len(part) // 2 * 2].decode())
    for run in re.findall(rb"[A-Za-z0-9+/_-]{16,}", content):
        for part in (run[start:] for start in range(4)):
            yield base64.urlsafe_b64decode(part + b"A" * (-len(part) % 4))
    for header in re.finditer(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]", content):
        with suppress(zlib.error):
            yield zlib.decompressobj(wbits=47).decompress(content[header.start() :])


def _layers(content, depth=_DEPTH):
    yield content
    if depth:
        for inner in _unpack_once(content):
            yield from _layers(inner, depth - 1)


def traces(content, prefixes):
    """How markers show in a file: `text`, `hash`, both or neither."""
    kinds = set()
    for layer in _layers(_MEDIA.sub(b"", content)):
        if STEM.encode() in layer.replace(b"\0", b"").lower():  # UTF-16 too
            kinds.add("text")
        if not prefixes.isdisjoint(layer[i : i + _PREFIX_BYTES] for i in range(len(layer))):
            kinds.add("hash")
    return kinds


def pixels(file):
    with Image.open(file) as image:
        return image.convert("RGB").tobytes()


def pictures(content):
    """The pixels of every picture in a page. A sound there is an error."""
    return [pixels(io.BytesIO(base64.b64decode(packed))) for packed in _MEDIA.findall(content)]
