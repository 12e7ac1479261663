"""The three systems that the neural tree decoding paper compares itself with."""
