"""What the trainer can train: each task has its settings, its data and its losses."""
