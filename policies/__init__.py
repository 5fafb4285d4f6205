"""Trained weights, each beside its training configuration and model card."""
