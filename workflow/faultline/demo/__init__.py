"""The demo's digits and its simulated workers. No analysis may import this package."""
