"""The flesh stage."""
