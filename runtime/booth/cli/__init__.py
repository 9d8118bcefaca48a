"""The `booth` command. Commands import what they need when run, so that the others start quickly."""
