"""The RLMuscle engine: from a rigged character and its motion to muscle activations and flesh."""
