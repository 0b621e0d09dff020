"""Learning and testing a live system: one that is reset, and then answers each symbol in turn."""
