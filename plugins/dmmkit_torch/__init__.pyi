from . import gated as gated, training as training
from .checkpoint import load_weights as load_weights
from .conv_model import TorchConvModel as TorchConvModel
from .gated import GatedModel as GatedModel
from .learners import GRU as GRU, LSTM as LSTM
from .model import TorchModel as TorchModel
from .stepped import wrap_steps as wrap_steps
from .wrapped import wrap as wrap
