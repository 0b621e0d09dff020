"""Sampling a target, single runs, sweeps, and their reports."""
