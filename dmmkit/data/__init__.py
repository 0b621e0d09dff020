"""Alphabets, strings and labelled samples."""
