"""The AMMLP and the self-organising map as scikit-learn estimators."""

from .classifier import AMMLPClassifier
from .kohonen import SelfOrganizingMap

__all__ = ["AMMLPClassifier", "SelfOrganizingMap"]
