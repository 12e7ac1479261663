"""`medleaf learn`: continues the current tagger on the store, and promotes the result if it is better."""
