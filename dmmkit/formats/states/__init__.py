"""Files that list states and transitions."""
