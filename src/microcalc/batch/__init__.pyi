from .run import detect_all as detect_all
from .summary import Summary as Summary
