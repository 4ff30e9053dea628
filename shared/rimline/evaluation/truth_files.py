"""Finding ground truth as users keep it, and pairing it with their images by name."""

import io
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from rimline.evaluation.coco import read_coco
from rimline.evaluation.masks import read_mask
from rimline.evaluation.regions import Region
from rimline.evaluation.truth import Truth, TruthError
from rimline.photos.archives import is_archive, plain_parts
from rimline.photos.source import is_image, text_name
from rimline.photos.sources import walk

Loader = Callable[[], Truth]
"""Reads one image's truth, or raises `TruthError`. It can be sent to another process."""


@dataclass(frozen=True)
class Entry:
    source: str
    names: tuple[str, str]
    """The image's path if the truth gives it with its extension, and its path without one."""
    load: Loader


@dataclass
class Matching:
    """Which truth belongs to which image, and a message for everything that was left over."""

    loaders: dict[str, Loader] = field(default_factory=dict)
    ambiguous: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)


def match_truth(path: Path, images: Iterable[str], *, maps: bool = False) -> Matching:
    """Pair image names with a folder of masks or BSDS `.mat` files, one such file, or COCO JSON.

    Stems must be equal, apart from case. Where several are, the most folders in common decide, and
    then the extension and the case. One mask file for one image may have any name. `maps` are named
    after their photos, as masks are. Raises `TruthError` if no image has truth.
    """
    entries, notes = _entries(path)
    matching = Matching(unmatched=notes)
    left = {name: _keys((_stem(name) if maps else name, _stem(name))) for name in images}
    right = {i: _keys(_for_maps(*e.names) if maps else e.names) for i, e in enumerate(entries)}
    first_image = next(iter(left), None)
    trees = [[keys[-1] for keys in side.values()] for side in (left, right)]
    mirrored = set.intersection(*({f for parts in tree for f in parts[:-1]} for tree in trees))
    stems_repeat = any(len({parts[-1:] for parts in tree}) < len(tree) for tree in trees)
    for depth in range(max((len(keys[-1]) for keys in left.values()), default=0), 0, -1):
        for spelling in range(4):
            groups = defaultdict[tuple[str, ...], tuple[list[str], list[int]]](lambda: ([], []))
            for name, keys in left.items():
                if len(keys[spelling]) >= depth:
                    groups[keys[spelling][-depth:]][0].append(name)
            for index, others in right.items():
                groups[others[spelling][-depth:]][1].append(index)
            for names, indices in (group for group in groups.values() if all(group)):
                # cats/1.jpg and dogs/1.png, where the photos and the truth each have both folders.
                above = {*left[names[0]][-1][:-depth][-1:], *right[indices[0]][-1][:-depth][-1:]}
                crosses = len(above & mirrored) == 2
                found = [entries[index] for index in indices]
                _pair(names, found, matching, crosses=crosses, stems_repeat=stems_repeat)
                for name in names:
                    del left[name]
                for index in indices:
                    del right[index]
    if len(left) == len(right) == len(entries) == 1 and path.suffix != ".json" and path.is_file():
        matching.loaders[left.popitem()[0]] = entries[right.popitem()[0]].load
    if first_image and not matching.loaders:
        example = f"{entries[0].source} does not have the stem of an image such as {first_image}"
        raise TruthError((matching.ambiguous or [f"{path} matches no image: {example}"])[0])
    matching.unmatched += [f"{name}: no ground truth in {path}" for name in left]
    matching.unmatched += [f"{entries[index].source}: matches no image" for index in right]
    return matching


def read_truth(content: Path | bytes, source: str | None = None) -> Truth:
    """One mask or one BSDS `.mat` file, from its path or its bytes. Messages call it `source`."""
    if isinstance(content, Path):
        source, bsds = source or text_name(str(content)), content.suffix.lower() == ".mat"
    else:
        source, bsds = source or "the mask", content.startswith(b"MATLAB")
    return _read_bsds(content, source) if bsds else read_mask(content, source)


def _pair(
    names: list[str], entries: list[Entry], matching: Matching, *, crosses: bool, stems_repeat: bool
) -> None:
    if len(names) == len(entries) == 1 and not (crosses and stems_repeat):
        matching.loaders[names[0]] = entries[0].load
        if crosses:
            matching.unmatched.append(f"{names[0]}: takes {entries[0].source}, from another folder")
        return
    sources = [entry.source for entry in entries]
    matching.ambiguous.append(
        f"{_some(sources)}: ambiguous ground truth for {_some(names)}; "
        "keep one file for each image, in folders named like the images' folders"
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _entries(path: Path) -> tuple[list[Entry], list[str]]:
    if not path.exists():
        raise TruthError(f"{path}: no such file or folder")
    if is_archive(path):
        raise TruthError(f"{path}: unpack the ground truth and give its folder")
    if path.is_dir():
        entries, notes = _folder(path)
    elif is_image(path.name) or path.suffix.lower() == ".mat":
        entries, notes = [_file(path, text_name(path.name))], []
    else:
        images, notes = read_coco(path)
        entries = [Entry(image.source, (name, _stem(name)), image) for name, image in images]
    if not entries:
        raise TruthError(f"{path} holds no ground truth; give masks, .mat files or a COCO file")
    return entries, notes


def _folder(folder: Path) -> tuple[list[Entry], list[str]]:
    others: list[str] = []
    sources, root = list(walk([folder], others.append)), os.path.abspath(folder)  # noqa: PTH100
    entries = [
        _file(folder / s.content.relative_to(root), s.name)
        for s in sources
        if isinstance(s.content, Path)
    ]
    entries += [_file(folder / name, name) for name in others if name.lower().endswith(".mat")]
    return entries, [f"{folder / s.name}: {s.failure}" for s in sources if s.failure]


def _file(path: Path, name: str) -> Entry:
    # The mask of a.jpg is a.png or a.jpg.png.
    return Entry(text_name(str(path)), (_stem(name), _stem(name)), partial(read_truth, path))


def _stem(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _for_maps(name: str, stem: str) -> tuple[str, str]:
    """The stems that a map of an entry's image may have. That of a.jpg may be a.jpg or a."""
    return name, _stem(name) if is_image(name) else stem


def _keys(names: tuple[str, str]) -> list[tuple[str, ...]]:
    """Each name as written and then in lower case: the order in which they are tried."""
    exact = map(_parts, names)
    return [key for parts in exact for key in (parts, tuple(map(str.casefold, parts)))]


def _parts(name: str) -> tuple[str, ...]:
    """macOS stores accents apart from their letters, and Windows separates with backslashes."""
    plain = unicodedata.normalize("NFKC", name).strip()
    return tuple(plain_parts(plain.replace("\\", "/")))


def _read_bsds(content: Path | bytes, source: str) -> Truth:
    from scipy.io import loadmat

    try:
        file: Any = io.BytesIO(content.read_bytes() if isinstance(content, Path) else content)
        cells = loadmat(file, variable_names=["groundTruth"], simplify_cells=True)["groundTruth"]
        regions = [Region.of(cell["Boundaries"]) for cell in np.ravel(cells)]
        ((width, height),) = {(region.width, region.height) for region in regions}
    except NotImplementedError as error:
        raise TruthError(f"{source}: MATLAB's v7.3 format is not read; save with -v7") from error
    except Exception as error:  # SciPy raises many types on a damaged file.
        wanted = "a BSDS file with full arrays in groundTruth.Boundaries"
        raise TruthError(f"{source}: damaged, or not {wanted}") from error
    return Truth(source, width, height, boundaries=[region for region in regions if region.area])
