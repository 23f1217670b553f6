from .dataset import Dataset as Dataset
from .options import TableOptions as TableOptions
from .reading import read_data as read_data
from .text import DataError as DataError
from .text import DataNote as DataNote
from .writing import atomic_write as atomic_write
from .writing import check_outputs as check_outputs
from .writing import write_csv as write_csv
