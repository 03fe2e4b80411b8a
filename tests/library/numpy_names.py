"""What each built-in is in NumPy or SciPy."""

import numpy as np
import scipy.linalg
import scipy.special
from comparison import COMPLEX, DTYPES


def running(function):
    return lambda x, axis=None: function.accumulate(x.ravel() if axis is None else x, axis=axis or 0)


def top_k(x, k):
    positions = np.argsort(-x, stable=True)[..., :k]
    return np.take_along_axis(x, positions, -1), positions


NUMPY = {
    **{name: getattr(np, name) for name in np.__all__ if not name.startswith("_")},
    **{
        name: getattr(np.linalg, name)
        for name in ["norm", "solve", "inv", "det", "slogdet", "cholesky", "qr", "svd", "eigh"]
    },
    **{name: getattr(scipy.special, name) for name in ["erf", "erfc", "erfinv", "digamma", "polygamma", "logsumexp"]},
    **{name: dtype.type for name, dtype in (DTYPES | COMPLEX).items()},
    "argsort": lambda x, axis=-1: np.argsort(x, axis, stable=True),
    "bitcast": lambda x, dtype: x.view(dtype),
    "complex": lambda real, imag: real + 1j * imag,
    "cummax": running(np.maximum),
    "cummin": running(np.minimum),
    "flatten": np.ravel,
    "lgamma": scipy.special.gammaln,
    "log_softmax": lambda x, axis=-1: scipy.special.log_softmax(x, axis),
    "lstsq": lambda a, b: np.linalg.pinv(a) @ b,
    "lu": scipy.linalg.lu,
    "one_hot": lambda x, n: np.eye(n)[x],
    "relu": lambda x: np.maximum(x, 0),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": scipy.special.expit,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "softmax": lambda x, axis=-1: scipy.special.softmax(x, axis),
    "softplus": lambda x: np.logaddexp(x, 0),
    "solve_triangular": scipy.linalg.solve_triangular,
    "top_k": top_k,
    "trace": lambda x, offset=0: np.trace(x, offset, -2, -1),
    "xor": np.bitwise_xor,
}
