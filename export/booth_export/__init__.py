"""PyTorch checkpoints to ONNX bundles."""
