"""Regular expressions in Python's syntax and in textbooks', read as DFAs and written from them."""
