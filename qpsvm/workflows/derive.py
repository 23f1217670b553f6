"""From a data file to a worked solution."""

from qpsvm.io.options import TableOptions
from qpsvm.io.reading import read_data
from qpsvm.io.text import FilePath
from qpsvm.io.writing import check_outputs
from qpsvm.teaching.derive import Derivation, derive, format_of
from qpsvm.workflows.settings import ModelSettings


def derive_file(
    path: FilePath, settings: ModelSettings, options: TableOptions, output: FilePath | None, max_rows: int
) -> Derivation:
    """Derive the model of `settings` on a file's rows, and save the result if there is an `output`."""
    if settings.svm_type not in ("c_svc", "epsilon_svr"):
        raise ValueError(
            f"there is no derivation for {settings.svm_type}. Use -s 0 (C-SVC) or -s 3 (epsilon-SVR)."
        )
    if output is not None:
        check_outputs([output], [path])
        format_of(output)
    data = read_data(path, options, precomputed=settings.precomputed)
    derivation = derive(
        settings.estimator(data),
        data.training_matrix(),
        data.y,
        feature_names=data.feature_names,
        positive=data.positive if settings.is_classifier else None,
        max_rows=max_rows,
    )
    if output is not None:
        derivation.save(output)
    return derivation
