"""Each benchmark is a module whose `run(seed)` returns a flat dictionary of named figures."""
