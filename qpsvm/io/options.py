"""What a user can say about a table, and LIBSVM's names for models."""

from dataclasses import dataclass

SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")  # in the order of -s


@dataclass(frozen=True)
class TableOptions:
    """The columns' roles, and the answers to whatever a file leaves ambiguous.

    A column is given by its name, or else by its position counted from 1.
    """

    target: str | None = None  # default: the last column
    id: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # features, although they look like row numbers
    positive: str | None = None
    text_labels: bool = False  # take the target's cells as class names, exactly as written
    header_row: int | None = None  # counted from 1; 0 if there is no header
    decimal: str | None = None  # "." or ","
    sheet: str | None = None
    encoding: str = "utf-8-sig"
