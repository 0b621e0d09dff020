from . import dense as dense, equations as equations, equivalence as equivalence, spaces as spaces
