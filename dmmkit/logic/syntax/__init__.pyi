from . import parser as parser, sympy_form as sympy_form
