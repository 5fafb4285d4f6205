"""RLMuscle for Blender."""
