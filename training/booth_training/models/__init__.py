"""Each network, defined once for training and for export."""
