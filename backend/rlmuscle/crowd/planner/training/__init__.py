"""Trains the planner on ORCA scenes and on recorded pedestrians."""
