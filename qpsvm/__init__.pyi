from . import datasets as datasets
from . import formulations as formulations
from . import kernels as kernels
from . import plot as plot
from .estimators.classifiers import LSSVC as LSSVC
from .estimators.classifiers import SVC as SVC
from .estimators.classifiers import NuSVC as NuSVC
from .estimators.formulate import formulate as formulate
from .estimators.linear import LinearSVC as LinearSVC
from .estimators.linear import LinearSVR as LinearSVR
from .estimators.one_class import OneClassSVM as OneClassSVM
from .estimators.regressors import LSSVR as LSSVR
from .estimators.regressors import SVR as SVR
from .estimators.regressors import NuSVR as NuSVR
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.path import regularization_path as regularization_path
from .evaluation.predict import cross_val_predict as cross_val_predict
from .evaluation.search import GridSearchCV as GridSearchCV
from .io.saved import load as load
from .io.saved import save as save
from .problems.errors import IndefiniteKernelError as IndefiniteKernelError
from .problems.errors import NotSeparableError as NotSeparableError
from .problems.solution import Certificate as Certificate
from .teaching.trace import trace_smo as trace_smo
from .verification.cross_check import cross_check as cross_check
from .verification.exact import solve_exact as solve_exact

__version__: str
