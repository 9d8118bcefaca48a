"""What T5's speech adapter learns from: sentence pairs, and the ways in which speech changes their English side."""
