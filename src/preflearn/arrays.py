"""The array types used in annotations."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# A SciPy sparse array. SciPy ships no types, and is imported only where it is needed.
Sparse: TypeAlias = Any
