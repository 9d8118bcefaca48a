"""PyTorch model definitions, and the recipes that train them."""
