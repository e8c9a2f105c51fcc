"""Opens whatever a user gives as data: one source, or one for each recording."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tritbm.encoding import ImageSize, InputFormat
from tritbm.encoding.applying import are_recordings
from tritbm.encoding.cells import as_frame, is_frame
from tritbm.encoding.sound.waveforms import is_sound, recordings_in
from tritbm.encoding.spelling import as_word, listed, quoted
from tritbm.errors import InputError, parameter
from tritbm.io.containers.formats import (
    TABLE_FORMATS,
    Format,
    files_below,
    identify,
    is_image,
    is_recording,
    is_sound_file,
    open_arrays,
    split_selector,
)
from tritbm.io.containers.stored import StoredArray
from tritbm.io.data.options import DataOptions
from tritbm.io.data.sounds import open_sounds
from tritbm.io.data.sources import ArraySource, Source, choose_data
from tritbm.io.model_file import is_model_file
from tritbm.notices import Notify
from tritbm.samples import as_array


class Recordings:
    """`sources` has one for each table or array, or one for all the images.

    `paths` has each file of a folder or a list, and `root` the folder that they share. A model's
    data is opened with its `known` format and its number of `inputs`. Sound to train on settles
    `known` itself.
    """

    def __init__(
        self,
        data: Any,
        known: InputFormat,
        inputs: int | None,
        options: DataOptions,
        report: Notify,
    ) -> None:
        self.known, self.inputs, self.options, self.report = known, inputs, options, report
        self.paths, self.root = list[Path](), Path()
        width, is_list = inputs and inputs // known.rows, isinstance(data, list | tuple)
        items = data if is_list and data else [data]
        if all(isinstance(item, str | os.PathLike) for item in items):
            self.sources = self._open_files(items)
        elif known.sound and is_sound(data):
            self.sources = self._listen(recordings_in(data))
        elif any(isinstance(item, str | os.PathLike) for item in items):
            raise InputError("the list mixes files with other data. Give only one of the two.")
        elif are_recordings(data, width, bool(known.window)):
            self.sources = [self._hold(a, f"recording {n}") for n, a in enumerate(data, start=1)]
        else:
            self.sources = [self._hold(data, None)]
        self.name = self.sources[0].name
        if self.sources[1:]:
            self.name = "the data" if is_list else str(data)

    def _listen(self, recordings: Sequence[Any]) -> list[Source]:
        sources, self.known = open_sounds(recordings, self.known, not self.inputs, self.options)
        return sources

    def _hold(self, data: Any, name: str | None) -> Source:
        if is_frame(frame := as_frame(data)):
            from tritbm.io.data.tables import frame_table

            frames = partial(iter, [frame])
            table = frame_table(frames, name or "the DataFrame", self.options.decimal)
            table.total, table.in_memory, types = len(frame), True, set(frame.dtypes)
            if len(types) == 1 and isinstance(kind := types.pop(), np.dtype) and kind.kind in "uf":
                table.dtype = kind
            return table
        array = as_array(data)
        array = array[:, None] if array.ndim == 1 and not self.inputs else array
        return self._array(StoredArray.holding(name or "the data", array), {}, in_memory=True)

    def _array(self, array: StoredArray, siblings: Any, in_memory: bool = False) -> Source:
        if self.options.samples_last and array.shape:
            array = StoredArray.holding(array.name, np.moveaxis(array.read(), -1, 0))
        # With a window, a plain vector is a recording of one channel, and not one sample.
        row = array.shape[1:] if array.shape[1:] or self.known.window else array.shape
        if self.inputs and array.shape and not self.options.size:
            row = self.known.row_shape(array.shape, self.inputs, array.name)
        return ArraySource(array, row, siblings, in_memory)

    def _open_files(self, arguments: Sequence[Any]) -> list[Source]:
        named = [Path(argument) for argument in arguments]
        files = [
            file for path in named for file in (self._listed(path) if path.is_dir() else [path])
        ]
        if named[1:] or named[0].is_dir():
            folders = [os.path.normpath(a.absolute() / ("" if a.is_dir() else "..")) for a in named]
            self.paths, self.root = files, Path(os.path.commonpath(folders))
        if all(map(is_sound_file, files)):
            self.paths = files
            return self._listen(files)
        if all(map(is_image, files)):
            from tritbm.io.data.images import ImageSource  # Pillow and Arrow are slow to import.

            identify(files[0])
            self.paths, shape = files, self.known.shape or ()
            size = self.options.size or self.known.image_size or shape[1::-1]
            name = "the images" if named[1:] else str(named[0])
            colour = shape[2:] == (3,) if self.inputs else self.options.colour
            return [ImageSource(name, files, ImageSize(*size) if size else None, colour)]
        sources = [self._open(files[0], [column.name for column in self.known.columns or ()])]
        return sources + [self._open(file, sources[0].names or ()) for file in files[1:]]

    def _listed(self, folder: Path) -> list[Path]:
        """A folder's images, its sounds, or its tables and arrays, whichever are most."""
        options, below = self.options, list(files_below(folder, set()))
        beside = (options.labels, options.groups, options.weights_file)
        spare = {split_selector(path)[0].resolve() for path in beside if path}
        tables = [file for file in below if is_recording(file) and file.resolve() not in spare]
        sounds = list(filter(is_sound_file, below))
        # Only its first bytes show that a file with another ending is an image.
        images = [file for file in below if not is_sound_file(file) and is_image(file)]
        files = max([images, sounds, tables], key=len)
        if not files:
            example = f", such as {below[0]}" if below else ""
            raise InputError(
                f"{folder} has no images, sounds or tables. Name one data file{example}."
            )
        if others := sorted(set(below) - set(files)):
            self.report(f"{folder}: skipped {listed((file.name for file in others), 3)}.")
        return files

    def _open(self, argument: Path, names: Collection[str]) -> Source:
        path, key = split_selector(argument)
        kind = identify(path)
        if is_model_file(path):
            raise InputError(f"{path} is a model, not data. Check the order of the arguments.")
        if kind is Format.SOUND:
            raise InputError(
                f"{path} is sound. Give it an ending such as .wav, and give no tables beside it."
            )
        if kind in TABLE_FORMATS:
            from tritbm.io.data.tables import open_table

            if key is not None and kind is not Format.WORKBOOK:
                raise InputError(f"{path} is {kind.value}, with no arrays in it. Leave out :{key}.")
            options = replace(self.options, sheet=key or self.options.sheet)
            known = [name for name in names if not name.isdigit()]
            return open_table(path, kind, options, known, self.report)
        arrays = open_arrays(path, kind)
        array = choose_data(arrays, key, path)
        if self.known.sound and array.dtype != np.uint8:
            raise InputError(f"the model takes sound, but {path} is {kind.value}. Save it as WAV.")
        if key is None and len(arrays) > 1:
            self.report(f"Took the samples from {array.name}.")
        siblings = {name: other for name, other in arrays.items() if other is not array}
        return self._array(array, siblings)

    def _below(self, path: Path) -> Path:
        return Path(os.path.relpath(path, self.root if self.root.is_absolute() else path.parent))

    def folder_names(self) -> list[tuple[str, ...]]:
        """The subfolders in which each file lies."""
        return [self._below(path).parts[:-1] for path in self.paths]

    def folder_labels(self) -> list[str]:
        """The subfolder of each file."""
        folders = self.folder_names()
        way_out = f"or use {parameter('label_pattern')} or {parameter('find_labels', False)}"
        if () in folders:
            raise InputError(
                f"{self.paths[folders.index(())]} lies outside the subfolders that give the "
                f"labels. Move it into one, {way_out}."
            )
        # A wrapper that all files share, such as `train/`, tells no class from another.
        levels = [len(set(names)) for names in zip(*folders, strict=False)]
        depth = next((at for at, count in enumerate(levels) if count > 1), len(levels) - 1)
        if all(len(parts) > depth + 1 for parts in folders) and len(set(folders)) > 1:
            raise InputError(
                f"{self.name} has two levels of subfolders, such as {'/'.join(folders[0])}, and "
                f"either could be the labels. Name one, {way_out}."
            )
        return [as_word(parts[depth]) for parts in folders]

    def matches(self, noun: str, pattern: str) -> list[str]:
        """What the pattern's first group, or else all of it, finds in each file's name or path."""
        flag = parameter(f"{noun}_pattern", pattern)
        if not self.paths:
            raise InputError(
                f"{flag} reads the names of files, but {self.name} is no folder of them. "
                f"Use {parameter(f'{noun}s')} or {parameter(f'{noun}_column')}."
            )
        try:
            compiled = re.compile(pattern)
        except re.error as error:
            cause = f"is not a regular expression ({error})"
            raise InputError(rf"{flag} {cause}. Write it as in 'subject(\d+)'.") from None
        spellings = [(Path(path.name), self._below(path), path) for path in self.paths]
        for paths in list(zip(*spellings, strict=True))["/" in pattern :]:
            found = (compiled.search(path.as_posix()) for path in paths)
            words = [as_word((match and match[min(1, compiled.groups)]) or "") for match in found]
            if all(words):
                return words
        name = quoted(self._below(self.paths[words.index("")]).as_posix())
        raise InputError(f"{flag} finds no {noun} in {name}. Change it, or move that file away.")
