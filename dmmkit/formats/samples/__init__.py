"""Files of labelled strings."""
