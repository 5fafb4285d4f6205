"""The rig stage."""
