from . import canvas as canvas, dot as dot, tikz as tikz
