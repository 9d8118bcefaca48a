"""From files and wire bytes to speech features."""
