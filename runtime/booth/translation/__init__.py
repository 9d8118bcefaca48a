"""Committed source words to committed target words."""
