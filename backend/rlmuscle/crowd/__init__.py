"""Characters that walk in physics."""
