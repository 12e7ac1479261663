"""The network's inference on a CPU, compiled by Numba. Each file mirrors one of `nn`, and the tests hold them equal."""
