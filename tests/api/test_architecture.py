"""What docs/architecture.md says of the layers, beyond what `lint-imports` can see."""

import gc
import pickle
import re
import sys
from pathlib import Path

import pandas as pd
import pytest

import cumaccess as ca
from cumaccess._operations import Operation

PACKAGE = Path(ca.__file__).parent
LAYERS = ["_api", "_hosts", "_chunked", "_execution", "_planning", "_operations", "_arrays"]
# Each library's private names that are in use, and the one module that may use them.
PRIVATE = {
    "_hosts/pandas/internals.py": "_mgr _constructor_from_mgr _iter_column_arrays "
    "_get_numeric_data _ndarray _from_backing_data _simple_new _data _mask pandas.core",
    "_hosts/xarray/internals.py": "_variables",
    "_hosts/dask/internals.py": "dask_expr _name _meta_nonempty",
    "_arrays/pytorch.py": "_C _current_level _is_zerotensor _is_functional_tensor",
    "_arrays/jax.py": "_skip_checks",
}


def depth(path):
    if not path.is_relative_to(PACKAGE):
        return len(LAYERS) + 1 if "cumaccess_kernels" in path.parts else None
    if path.name == "dynamo.py":  # which only wraps a function of any layer
        return None
    top = path.relative_to(PACKAGE).parts[0]
    return LAYERS.index(top) if top in LAYERS else len(LAYERS)


def test_a_call_goes_down_the_layers_and_enters_few_files():
    frame = pd.DataFrame({"k": [1, 0, 1], "x": [1.0, 2.0, 4.0]})
    assert frame.cum.sum(by="k").x.tolist() == [1, 2, 5]
    entered, upwards = set(), []

    def watch(called, event, _):
        path, caller = Path(called.f_code.co_filename), called.f_back
        if event == "call" and path.is_relative_to(PACKAGE) and depth(path) is not None:
            entered.add(path)
            while caller and (own := depth(Path(caller.f_code.co_filename))) is None:
                caller = caller.f_back
            if caller and own > depth(path):
                upwards.append((caller.f_code.co_name, called.f_code.co_name))

    sys.setprofile(watch)
    try:
        frame.cum.sum(by="k")
    finally:
        sys.setprofile(None)
    assert not upwards
    assert 10 < len(entered) <= 24, sorted(entered)


@pytest.mark.parametrize("module", PRIVATE)
def test_private_names_stay_in_one_module(module):
    for name in PRIVATE[module].split():
        own = r"(?<!self)\." if name[0] == "_" and name not in ("_C", "_skip_checks") else r"\b"
        pattern = re.compile(rf"{own}{re.escape(name)}\b")
        users = [path for path in PACKAGE.rglob("*.py") if pattern.search(path.read_text())]
        assert users == [PACKAGE / module], name


def test_only_an_operation_knows_its_name():
    asks = re.compile(r"operation(\.name)? (==|!=|is|in|not in) [\"(A-Z]")
    assert not [path for path in PACKAGE.rglob("*.py") if asks.search(path.read_text())]
    assert asks.search("call.operation == SUM")


def test_every_operation_is_unpickled_as_itself():
    gc.collect()
    operations = [each for each in gc.get_objects() if type(each) is Operation]
    assert len(operations) > 50
    assert not [e.name for e in operations if pickle.loads(pickle.dumps(e)) is not e]
