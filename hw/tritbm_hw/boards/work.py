"""The tools' own files, which `build --keep` leaves in `work/` inside its folder."""

from contextlib import suppress
from pathlib import Path

from tritbm.io.atomic import check_writable, write_files
from tritbm.io.overwrite import guard_outputs

WORK = "work"
# It names the files that a build left, so that the next one replaces those and no others.
_LISTING = "kept-by-tritbm.txt"


def check_work_folder(folder: Path) -> None:
    """Refuses a `work/` that is someone else's."""
    work = folder / WORK
    check_writable(work, folder=True)
    guard_outputs(work.glob("*"), is_ours=lambda _: (work / _LISTING).is_file())


def keep_work(scratch: Path, folder: Path) -> None:
    check_work_folder(folder)
    files = {path.name: path.read_bytes() for path in sorted(scratch.iterdir()) if path.is_file()}
    earlier = _listed(folder / WORK)
    ours = [*earlier, folder / WORK / _LISTING]
    guard_outputs((folder / WORK / name for name in files), is_ours=ours.__contains__)
    write_files(folder / WORK, {_LISTING: "".join(f"{name}\n" for name in files).encode()} | files)
    for path in earlier:
        if path.name not in files:
            path.unlink()


def clear_work(folder: Path) -> None:
    """Removes what an earlier build left, which would pass for this one's."""
    work = folder / WORK
    if (work / _LISTING).is_file():
        for path in [*_listed(work), work / _LISTING]:
            path.unlink()
        with suppress(OSError):  # It holds other files too.
            work.rmdir()


def _listed(work: Path) -> list[Path]:
    if not (work / _LISTING).is_file():
        return []
    names = (work / _LISTING).read_text(errors="replace").splitlines()
    return [path for path in work.iterdir() if path.name in names and path.is_file()]
