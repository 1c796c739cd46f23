"""The README's example, as a new user runs it."""

import sys
from pathlib import Path

from ..support.processes import run

SCRIPT = """
import doctest, re, sys
sys.modules |= dict.fromkeys(["cupy", "dask", "jax", "numba_cuda", "polars", "pyarrow", "torch"])
with open("README.md") as file:
    example = re.search(r"```python\\n(.*?)```", file.read(), re.DOTALL)[1]
test = doctest.DocTestParser().get_doctest(example, {}, "README.md", None, 0)
failed, attempted = doctest.DocTestRunner().run(test)
print("right" if attempted and not failed else "wrong")
"""


def test_the_first_example_needs_no_optional_library():
    assert run([sys.executable, "-c", SCRIPT], Path(__file__).parents[2]).strip() == "right"
