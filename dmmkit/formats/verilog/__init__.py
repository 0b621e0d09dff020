"""Verilog for any machine. It is written, and never read."""
