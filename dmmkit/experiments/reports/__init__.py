"""The pages that show a run or a sweep."""
