from . import training as training
from .checkpoint import load_weights as load_weights
from .convolution import TorchConvModel as TorchConvModel
from .gated import GatedModel as GatedModel
from .learners import GRU as GRU, LSTM as LSTM
from .model import TorchModel as TorchModel
from .wrapped import wrap as wrap
