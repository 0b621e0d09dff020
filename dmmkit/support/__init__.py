"""Plumbing that knows nothing of machines: kernels, progress, files, numbers and phrases."""
