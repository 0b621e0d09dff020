"""One run: train, extract, measure and save."""
