"""Tokens to the tensors that the network reads."""
