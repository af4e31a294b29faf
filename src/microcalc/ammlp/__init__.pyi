from .perceptron import Perceptron as Perceptron
from .settings import Metaplasticity as Metaplasticity
from .settings import Optimiser as Optimiser
from .settings import Settings as Settings
from .training import train as train
from .training import train_by_epoch as train_by_epoch
