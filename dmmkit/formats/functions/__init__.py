"""Files that hold Boolean functions."""
