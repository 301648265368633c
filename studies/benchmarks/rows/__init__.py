"""The rows of peers.py. Each returns our cost, the peer's, and their ratio."""
