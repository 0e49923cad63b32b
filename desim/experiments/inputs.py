"""The files, folders and modules that a scenario and a scheduler's options name, at any depth."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .._plumbing import plugins
from .._plumbing.imports import module_file, source_files


class Inputs(NamedTuple):
    files: list[Path]
    names: list[str]  # of files, as they were written
    folders: list[Path]
    modules: list[str]


def inputs_of(document: object, options: object) -> Inputs:
    """Find what the texts in a scenario's `document` and in a plugin's `options` name.

    In the options any word may be a path. Elsewhere it needs a dot, a slash or a colon.
    """
    found = Inputs([], [], [], [])
    free = dict.fromkeys(_texts(options, set()))
    for text in dict.fromkeys([*filter(_may_name_something, _texts(document, set())), *free]):
        source, path = plugins.source_file(text), Path(os.path.expanduser(text))
        if source and os.path.isfile(source):
            found.files.extend(source_files(source.absolute(), source.absolute().parent))
            found.names.append(text.rpartition(":")[0])
        elif os.path.isfile(path):
            found.files.append(path.absolute())
            found.names.extend([text] if _may_name_something(text) else [])
        elif text in free and os.path.isdir(path):
            found.folders.append(path.resolve())
        elif (spec := re.fullmatch(r"([\w.]+):\w+", text)) and module_file(spec[1]):
            found.modules.append(spec[1])
    return found


def _may_name_something(text: str) -> bool:
    return not set("./\\:").isdisjoint(text)


def _texts(value: object, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, Mapping | list | tuple) and id(value) not in seen:
        seen.add(id(value))
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item, seen)
