"""Text to tokens: cleaning, tokenising, normalising and the language check. It knows nothing of MeSH."""
