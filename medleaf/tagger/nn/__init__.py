"""The network: the encoder, the tree decoder, and a head for each kind of output."""
