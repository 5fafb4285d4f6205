"""Characters that walk in physics. The add-on imports `scene`, so this file imports nothing."""
