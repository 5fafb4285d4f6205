"""A crowd in its surroundings: from what the user sets up to where everyone walked."""
