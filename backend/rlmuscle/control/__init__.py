"""The control stage: the activations with which a body's line muscles make a motion."""

from rlmuscle.control.stage import Effort, find_activations, given_activations

__all__ = ["Effort", "find_activations", "given_activations"]
