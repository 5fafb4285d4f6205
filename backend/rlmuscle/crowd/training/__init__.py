"""Trains the walker: `python -m rlmuscle.crowd.training`."""
