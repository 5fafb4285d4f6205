"""The user's own muscles, on any rig: their shape, their bones, and the effort that a motion asks of them."""
