"""What a learner is given, what it returns, and how both are found, checked and saved."""
