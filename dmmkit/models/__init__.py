"""The protocols of learners and models, and the code that finds, checks and saves them."""
