from .api import detect as detect
from .api import measure as measure
from .api import trace as trace
from .batch import detect_all as detect_all
from .errors import MicrocalcError as MicrocalcError
from .errors import Refusal as Refusal
from .estimators import AMMLPClassifier as AMMLPClassifier
from .estimators import SelfOrganizingMap as SelfOrganizingMap
from .models import load_model as load_model
from .readers import read as read
from .records import Calcification as Calcification
from .records import Circle as Circle
from .records import Cluster as Cluster
from .records import Findings as Findings
from .records import Mammogram as Mammogram
from .records import Other as Other
from .results import load_results as load_results

__version__: str
