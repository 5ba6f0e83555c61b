"""Tells whether software will run on an NVIDIA GPU, why not, and the smallest fix.

Every answer comes from the kernfit program, in a process of its own. So nothing here imports a
framework or starts CUDA.
"""

from ._commands import check, explain, preflight
from ._errors import Error, PreflightError
from ._notebook import load_ipython_extension as load_ipython_extension
from ._notebook import unload_ipython_extension as unload_ipython_extension
from ._reports import Explanation, Finding, Report, Result

__all__ = [
    "Error",
    "Explanation",
    "Finding",
    "PreflightError",
    "Report",
    "Result",
    "check",
    "explain",
    "preflight",
]

# Tracebacks and pickles then give the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
