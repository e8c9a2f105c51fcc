"""Tells file formats apart by their first bytes, and opens those that hold arrays."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from zipfile import ZipFile

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.atomic import PathName
from tritbm.io.containers.raw_arrays import IDX_TYPES, open_idx, open_npy, open_npz
from tritbm.io.containers.stored import (
    StoredArray,
    damaged,
    decoding,
    is_gzipped,
    open_unpacked,
    shape_text,
)
from tritbm.text import natural_order, some


class Format(Enum):
    FOLDER = "a folder"
    IDX = "an IDX file"
    NPY = "a .npy file"
    NPZ = "an .npz file"
    MATLAB = "a MATLAB file"
    SAFETENSORS = "a safetensors file"
    TORCH = "a PyTorch file"
    ONNX = "an ONNX file"
    TFLITE = "a TFLite file"
    IMAGE = "an image"
    SOUND = "a sound file"
    TEXT = "a text file"
    PARQUET = "a Parquet file"
    WORKBOOK = "a workbook"
    JSON_LINES = "a JSON Lines file"


TABLE_FORMATS = {Format.TEXT, Format.PARQUET, Format.WORKBOOK, Format.JSON_LINES}

_IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_IMAGE_SUFFIXES |= {".pbm", ".pgm", ".pnm", ".ppm"}
_IMAGE_SIGNATURE = re.compile(
    rb"\x89PNG|GIF8[79]a|\xff\xd8\xff|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}", re.S
)

_SOUND_SUFFIXES = {".aif", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav", ".wave"}

_RECORDING = re.compile(
    r"(?i)(?!readme|licen[cs]e).*\.(csv|tsv|tab|txt|dat|data|log|lvm|jsonl|ndjson|parquet|ods"
    r"|xls[xbm]?|np[yz]|mat)(\.gz)?"
)

_SIGNATURES = {
    Format.IDX: re.compile(rb"\0\0[%s][\x01-\x08]" % bytes(IDX_TYPES)),
    Format.NPY: re.compile(rb"\x93NUMPY"),
    Format.NPZ: re.compile(rb"PK(\x03\x04|\x05\x06)"),
    Format.MATLAB: re.compile(rb"MATLAB \d\.\d MAT-file|\x89HDF"),
    Format.TORCH: re.compile(rb"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"),
    Format.TFLITE: re.compile(rb"....TFL3", re.S),
    Format.IMAGE: _IMAGE_SIGNATURE,
    Format.SOUND: re.compile(rb"(RIFF|RF64)....WAVE|fLaC[\0\x80]|OggS\0", re.S),
    Format.SAFETENSORS: re.compile(rb'....\0{4}\{"', re.S),
    Format.PARQUET: re.compile(rb"PAR1[\x00-\x1f]"),
    Format.WORKBOOK: re.compile(rb"\xd0\xcf\x11\xe0"),
}
# Each of these would otherwise be read as a table of nonsense.
_UNREAD = {
    "a Weka ARFF file": rb"(?i)(%.*\n|\s)*+@relation",
    "a JSON document": rb"\s*(\[\s*([\[{]|[-\d., ]+\]\s*\n)|\{\s*\n)",
    "XML or a web page": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "a Markdown table": rb"(.*\n){1,9}\|? ?:?-{3,}:? ?\|",
    "a LIBSVM file": rb"(#.*\n)*\S+( \d+:[-\d.e]+){2,}\s*\n\S+( \d+:[-\d.e]+)+\s",
    "a PDF file": rb"%PDF-",
    "an SQLite database": rb"SQLite format 3",
    "a Feather file": rb"ARROW1",
    "packed with bzip2, xz, zstd or 7-Zip": rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf",
}
# These formats, or old versions of them, have no signature.
_BY_SUFFIX = {".mat": Format.MATLAB, ".onnx": Format.ONNX, ".safetensors": Format.SAFETENSORS}
_SIGNED_SUFFIXES = {".npy", ".npz", ".pt", ".pth", ".idx", ".h5"}


def split_selector(argument: PathName) -> tuple[Path, str | None]:
    """`mnist.npz:x_train` names one array in a file, unless a file has that very name."""
    text = os.fspath(argument)
    for colon in () if os.path.lexists(text) else re.finditer(":", text):
        if Path(text[: colon.start()]).is_file():
            return Path(text[: colon.start()]), text[colon.end() :]
    return Path(text), None


def files_read(argument: PathName) -> Iterable[Path]:
    """The file that `argument` names or, of a folder, all the data below it."""
    if not (path := split_selector(argument)[0]).is_dir():
        return [path]
    kinds = is_recording, is_sound_file, is_image
    return (file for file in files_below(path, set()) if any(kind(file) for kind in kinds))


def files_below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Those that are not hidden, in the natural order of their paths."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for entry in sorted(folder.iterdir(), key=lambda path: (natural_order(path.name), path.name)):
        if entry.name.startswith((".", "~$")) or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from files_below(entry, visited)
        elif entry.is_file() or not entry.exists():
            yield entry


def is_recording(path: Path) -> bool:
    """Whether a file in a folder is a table or an array, by its name."""
    return _RECORDING.fullmatch(path.name) is not None


def is_sound_file(path: Path) -> bool:
    return path.suffix.lower() in _SOUND_SUFFIXES


def is_image(path: Path) -> bool:
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    # A PNM file begins just as a table does whose one column is called `P4`.
    is_pnm = re.match(rb"P[4-6]\s+[#\d]", start) and not is_recording(path)
    return bool(is_pnm or _IMAGE_SIGNATURE.match(start))


def identify(path: Path) -> Format:
    if path.is_dir():
        return Format.FOLDER
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device, but is read twice. Save it as a file.")
    with decoding(path), open_unpacked(path) as file:
        start = file.read(1 << 16)
    if not start:
        raise InputError(f"{path} is empty. Copy or save it again.")
    found = next((kind for kind, mark in _SIGNATURES.items() if mark.match(start)), None)
    found = found or _identify_unsigned(path, start)
    if is_gzipped(path) and found not in (Format.IDX, Format.NPY, Format.TEXT, Format.JSON_LINES):
        raise InputError(f"{path} is {found.value} inside a gzip file. Unpack it, with gunzip.")
    return _identify_zip(path) if found is Format.NPZ else found


def _identify_unsigned(path: Path, start: bytes) -> Format:
    suffix = path.suffix.lower()
    if re.match(rb"\x80[\x02-\x05]", start) or suffix in (".pkl", ".pickle", ".joblib"):
        raise InputError(
            f"{path} is a pickle, which could run any code and is never loaded. "
            "Save its arrays with numpy.savez."
        )
    if suffix in (".m4a", ".aac", ".wma", ".webm"):
        raise InputError(f"{path} is {suffix} sound, which is not read. Save it as WAV or FLAC.")
    if suffix in _SIGNED_SUFFIXES:
        raise damaged(path, f"it does not begin as a {suffix} file does")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if is_image(path):
        return Format.IMAGE
    letters = start.replace(b"\0", b"").removeprefix(b"\xef\xbb\xbf").lstrip(b"\xff\xfe")
    for name, mark in _UNREAD.items():
        if re.match(mark, letters):
            raise InputError(f"{path} is {name}, which is not read. Save it as CSV or Parquet.")
    has_objects = suffix in (".jsonl", ".ndjson") or re.match(rb'\s*\{ *"', letters)
    return Format.JSON_LINES if has_objects else Format.TEXT


def _identify_zip(path: Path) -> Format:
    with decoding(path), ZipFile(path) as archive:
        names, size = archive.namelist(), sum(part.file_size for part in archive.infolist())
    if any(name.endswith("/data.pkl") for name in names):
        return Format.TORCH
    if any(name.endswith(".npy") for name in names):
        return Format.NPZ
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
        limits.check_loaded_size(size, str(path))
        return Format.WORKBOOK
    raise InputError(f"{path} is a zip file with no arrays in it. Unpack it first.")


def open_arrays(path: Path, kind: Format) -> dict[str, StoredArray]:
    """The arrays in a file, or in a folder of .npy files, by name."""
    match kind:
        case Format.IDX:
            return {path.name: open_idx(path)}
        case Format.NPY:
            return {path.stem: open_npy(path)}
        case Format.FOLDER:
            files = sorted(file for file in path.glob("*.npy") if not file.name.startswith("."))
            return {file.stem: open_npy(file) for file in files}
        case Format.NPZ:
            return open_npz(ZipFile(path), str(path))
        case Format.MATLAB:
            from tritbm.io.containers.matlab import open_matlab

            return open_matlab(path)
        case Format.SAFETENSORS | Format.TORCH:
            from tritbm.io.containers.tensors import open_safetensors, open_torch

            return open_torch(path) if kind is Format.TORCH else open_safetensors(path)
    raise InputError(
        f"{path} is {kind.value}, not a file of arrays. Use .npz, .mat, safetensors, "
        "a PyTorch state dict or a folder of .npy files."
    )


def inventory(arrays: dict[str, StoredArray], most: int = 24) -> str:
    entries = [f"{key} ({shape_text(array.shape)})" for key, array in arrays.items()]
    return some(entries, most) or "no arrays"


def named_array(arrays: dict[str, StoredArray], key: str, path: Path) -> StoredArray:
    if key not in arrays:
        raise InputError(f"{path} has no array {key!r}. It holds {inventory(arrays)}.")
    return arrays[key]
