"""What adaptive sampling saves, and whether it finds what a full run finds."""
