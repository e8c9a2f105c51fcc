"""Writes files so that a kill or a full disk leaves the old ones whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from tritbm.errors import InputError

PathName = str | os.PathLike[str]

_locked: ContextVar[Path | None] = ContextVar("locked", default=None)


def check_writable(path: PathName, folder: bool = False) -> None:
    """Refuses an output file, or folder, that could not be written. Call it before long work."""
    target = Path(path)
    if target.exists() and not (target.is_dir() if folder else target.is_file()):
        found = "a folder" if target.is_dir() else "a file" if target.is_file() else "a device"
        raise InputError(f"{target} is {found}. Name a {'folder' if folder else 'file'} to write.")
    resolved = target.resolve()
    start = resolved if folder else resolved.parent
    nearest = next(parent for parent in [start, *start.parents] if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write {target}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {target}: no permission to write in {nearest}.")


@contextmanager
def atomic_path(path: PathName) -> Iterator[Path]:
    """Yields a temporary path with the same ending, which replaces `path` if the block succeeds."""
    check_writable(path)
    # Replacing a link itself would leave the file that it names out of date.
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".tritbm-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: PathName, data: bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


@contextmanager
def locked_folder(folder: PathName) -> Iterator[None]:
    """Makes `folder`, and keeps other writers of sets of files out of it. Blocks may nest."""
    check_writable(folder, folder=True)
    target = Path(folder).resolve()
    target.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # Locking the folder itself leaves no file behind. Windows cannot open one.
        if sys.platform != "win32" and _locked.get() != target:
            import fcntl

            stack.callback(os.close, descriptor := os.open(target, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(_locked.reset, _locked.set(target))
        yield


def write_files(folder: PathName, files: Mapping[str, bytes]) -> None:
    """Writes `files` into `folder`, replacing none until all are on disk, and touching no other."""
    with locked_folder(folder), ExitStack() as stack:
        # The stack unwinds backwards, and the files should appear in the order given.
        for name in reversed(list(files)):
            with stack.enter_context(atomic_path(Path(folder, name))).open("wb") as file:
                file.write(files[name])
                file.flush()
                os.fsync(file.fileno())
