"""The six steps that LIBSVM's practical guide (Hsu, Chang and Lin) recommends, on the wine data.

Each step prints the command that you would type. The files go to a temporary folder.
"""

import contextlib
import io
import tempfile
from pathlib import Path

from sklearn.datasets import dump_svmlight_file, load_wine
from sklearn.model_selection import train_test_split

from qpsvm.cli import main


def qpsvm(line):
    """Run a command as a shell would, and return the last line that it prints."""
    print(f"$ qpsvm {line}")
    command, _, file = line.partition(" > ")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if status := main(command.split()):
            raise SystemExit(status)
    if file:
        Path(file).write_text(output.getvalue())
        return ""
    last = output.getvalue().strip().rpartition("\n")[2]
    print(last)
    return last


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    print("1. Put the data in LIBSVM's format, with the test rows set aside.")
    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, test_size=0.4, random_state=0)
    dump_svmlight_file(X_train, y_train, "train", zero_based=False)
    dump_svmlight_file(X_test, y_test, "test", zero_based=False)

    print("\n2. Scale the features, by the ranges of the training rows alone.")
    qpsvm("scale -s range train > train.scaled")
    qpsvm("scale -r range test > test.scaled")

    print("\n3. Start with the RBF kernel, which is the default.")
    print("\n4. Choose C and gamma by cross-validation.")
    C, gamma, _ = qpsvm("grid -log2c -3,9,2 -log2g 1,-9,-2 train.scaled").split()

    print("\n5. Fit all the training rows with them.")
    qpsvm(f"train -c {C} -g {gamma} train.scaled wine.model")

    print("\n6. Test.")
    qpsvm("predict test.scaled wine.model predictions")

    print("\nFor comparison, without steps 2 and 4:")
    qpsvm("train train raw.model")
    qpsvm("predict test raw.model predictions")
