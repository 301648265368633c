"""Decision regions from image triplets."""
