"""What the families with a Conformer encoder share."""
