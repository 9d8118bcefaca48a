"""Speech to committed words."""
