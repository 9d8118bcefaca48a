"""Bundles, graphs and the batching scheduler."""
