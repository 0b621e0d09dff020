from . import dot as dot, painted as painted, tikz as tikz
