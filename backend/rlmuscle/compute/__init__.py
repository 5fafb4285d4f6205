"""The compute stage."""
