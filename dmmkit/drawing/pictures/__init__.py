"""Each kind of picture, as plain shapes."""
