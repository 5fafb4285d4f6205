"""Trains the control policy: `python -m rlmuscle.control.training MOTIONS OUT`."""
