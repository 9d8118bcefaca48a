"""Adapters from wire protocols to streams."""
