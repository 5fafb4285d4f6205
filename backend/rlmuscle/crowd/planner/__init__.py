"""Where people walk next: a diffusion model of paths, and the guidance that steers it."""
