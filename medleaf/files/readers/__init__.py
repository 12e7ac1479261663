"""One module a format. `formats` lists them."""
