"""Sentence embeddings from ONNX and safetensors models."""
