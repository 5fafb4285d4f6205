"""Reinforcement learning that knows nothing of muscles: one PPO for every policy."""
