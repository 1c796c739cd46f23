"""The attrs by which, in the CF conventions, one variable names others as its metadata.

`decode_coords="all"` moves most of them from `attrs` to `encoding`, so both are read.
"""

import posixpath
import re
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeAlias

import xarray as xr

# Those that say where a variable's values lie, whatever the values are.
OF_DATA = frozenset(
    {"grid_mapping", "cell_measures", "coordinates", "geometry", "mesh", "location_index_set"}
)
OF_COORDINATES = frozenset({"bounds", "climatology", "formula_terms", "nodes"})
# From a geometry container or a mesh topology to the parts that it consists of.
_ELEMENTS = "node", "edge", "face", "volume", "boundary"
_OF_CONTAINERS = frozenset(
    {"node_count", "part_node_count", "interior_ring", "volume_shape_type"}
    | {f"{element}_coordinates" for element in _ELEMENTS}
    | {f"{one}_{other}_connectivity" for one in _ELEMENTS for other in _ELEMENTS}
)
_LINKS = OF_DATA | OF_COORDINATES | _OF_CONTAINERS
# No link leads to the identifiers of features or the indices of ragged arrays. These mark them.
ROLES = frozenset({"cf_role", "sample_dimension", "instance_dimension"})
_OF_GRID_MAPPINGS = frozenset({"grid_mapping_name", "crs_wkt"})

_WORD = re.compile(r"[^\s:]+")
_NAME = re.compile(r"[^\s:]+(?![^\s:]|\s*:)")  # a word that is no key, as "area" is in "area: a"
_ENTRY = re.compile(rf"([^\s:]+)\s*:((?:\s*{_NAME.pattern})*)")

Datasets: TypeAlias = Mapping[str, Any]  # Datasets by their absolute paths, or a lone DataArray
_Place: TypeAlias = tuple[str, Hashable]  # a group, and a variable's name in it


def on_data(groups: Datasets, work: Callable[[xr.Dataset, str], xr.Dataset]) -> Datasets:
    """Return the work on each Dataset and its path, which sees the metadata as coordinates."""
    metadata, results = _metadata(groups), {}
    for group, dataset in groups.items():
        if names := [name for at, name in metadata if at == group and name in dataset.data_vars]:
            result = work(dataset.set_coords(names), group)
            results[group] = result.reset_coords([name for name in names if name in result.coords])
        else:
            results[group] = work(dataset, group)
    is_whole = all(len(results[at].variables) == len(groups[at].variables) for at in groups)
    return results if is_whole else without_dangling(groups, results)


def without_dangling(sources: Datasets, results: Datasets) -> Datasets:
    """Return results without the links to variables that only their sources have."""
    linking = [
        (group, name, {**variable.encoding, **variable.attrs})
        for group, result in results.items()
        for name, variable in _variables(result).items()
        if _has_links(variable)
    ]
    if not linking:
        return results
    lost = {
        (group, name)
        for group, source in sources.items()
        for name in _variables(source).keys() - _variables(results[group]).keys()
    }
    # A container goes with any of its parts.
    broken = {
        (at, name)
        for at, name, links in linking
        if lost & _targets(sources, at, links, _OF_CONTAINERS)
    }
    lost |= broken

    def is_lost(group: str, reference: str) -> bool:
        return _find(sources, group, reference) in lost

    mended = dict(results)
    for group in {at for at, _, links in linking if lost & _targets(sources, at, links, _LINKS)}:
        containers = [name for at, name in broken if at == group]
        mended[group] = result = results[group].drop_vars(containers, errors="ignore").copy(False)
        for variable in _variables(result).values():
            variable.attrs = _without(variable.attrs, partial(is_lost, group))
            variable.encoding = _without(variable.encoding, partial(is_lost, group))
    return mended


def with_grid_mappings_off(dims: list[Hashable], obj: Any) -> Any:
    """Make scalars of the grid mappings that lie along some dims, as `concat` leaves them.

    All that a grid mapping says is in its attrs, so it outlasts a reduction.
    """
    scalars = {
        name: xr.Variable((), 0, variable.attrs)
        for name, variable in obj.coords.variables.items()
        if not _OF_GRID_MAPPINGS.isdisjoint(variable.attrs)
        and name not in obj.dims
        and not set(dims).isdisjoint(variable.dims)
    }
    return obj.assign_coords(scalars) if scalars else obj


def _variables(obj: Any) -> Mapping[Hashable, xr.Variable]:
    return (
        obj.variables
        if isinstance(obj, xr.Dataset)
        else {**obj.coords.variables, None: obj.variable}
    )


def _has_links(variable: xr.Variable) -> bool:
    return not (_LINKS.isdisjoint(variable.attrs) and _LINKS.isdisjoint(variable.encoding))


def _metadata(groups: Datasets) -> set[_Place]:
    found = set()
    for group, dataset in groups.items():
        for name, variable in dataset.variables.items():
            if not ROLES.isdisjoint(variable.attrs):
                found.add((group, name))
            if _has_links(variable):
                # xarray leaves "coordinates" in the encoding after `reset_coords` has made data.
                links = {**variable.encoding, "coordinates": None, **variable.attrs}
                found |= _targets(groups, group, links, _LINKS) - {(group, name)}
    return found


def _targets(
    groups: Datasets, group: str, attrs: Mapping[Any, Any], links: frozenset[str]
) -> set[_Place]:
    """Return the variables to which such links among some attrs lead."""
    references = [
        each for key in links.intersection(attrs) for each in _references(key, attrs[key])
    ]
    return {place for each in references if (place := _find(groups, group, each))}


def _references(key: str, text: object) -> list[str]:
    """Return the variables that a link names. In "crs: x y", a grid mapping's key is one too."""
    return (
        (_WORD if key == "grid_mapping" else _NAME).findall(text) if isinstance(text, str) else []
    )


def _find(groups: Datasets, group: str, reference: str) -> _Place | None:
    """Follow a path or, for a bare name, look in the group and then in its ancestors."""
    at, name = posixpath.split(posixpath.normpath(posixpath.join(group, reference)))
    at = at if at in groups else group  # which may have been opened without the rest of its file
    while name not in _variables(groups[at]):
        if at == "/" or (at := posixpath.dirname(at)) not in groups:
            return None
    return at, name


def _without(attrs: Mapping[Any, Any], is_lost: Callable[[str], bool]) -> dict[Any, Any]:
    kept = dict(attrs)
    for key in _LINKS.intersection(attrs):
        if any(map(is_lost, _references(key, attrs[key]))):
            kept[key] = _shortened(key, attrs[key], is_lost)
            if not kept[key]:
                del kept[key]
    return kept


def _shortened(key: str, text: str, is_lost: Callable[[str], bool]) -> str:
    """Return what is left of a link that has lost some of its variables."""
    if key == "formula_terms":  # a term that is left out would change the formula
        return ""
    words: list[str] = []
    for head, names in _ENTRY.findall(text) or [("", text)]:
        left = [name for name in names.split() if not is_lost(name)]
        if left and not (key == "grid_mapping" and head and is_lost(head)):
            words += [f"{head}:", *left] if head else left
    return " ".join(words)
