"""The anatomy stage."""
