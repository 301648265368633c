"""Named random streams, so that one piece of work never changes the draws of another."""

import hashlib


def derive_seed(seed: int, *names: object) -> int:
    """A 63-bit seed that depends only on `seed` and the names."""
    text = "\0".join(str(part) for part in (seed, *names))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1
