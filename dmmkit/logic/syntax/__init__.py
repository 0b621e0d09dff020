"""Formulas as text, as trees and as sympy expressions."""
