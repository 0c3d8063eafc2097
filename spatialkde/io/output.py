"""Write a file beside its target and rename it, so that a failure never costs the old one."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from spatialkde.core.job import interruptibly
from spatialkde.errors import SpatialKDEError

FilePath = str | os.PathLike[str]

_LONGEST_NAME = 255 - len(".aux.xml")  # bytes; a GIS adds that ending
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".webp")


def check_target(path: FilePath, *, overwrite: bool) -> Path:
    """Refuse a path that cannot be written, before any work is spent on it."""
    target = Path(path).expanduser()
    if len(os.fsencode(target.name)) > _LONGEST_NAME:
        raise SpatialKDEError(f"The name '{target.name}' is too long for a file. Shorten it.")
    if target.is_dir():
        raise SpatialKDEError(f"'{target}' is a folder. Name a file in it.")
    if not target.parent.is_dir():
        raise SpatialKDEError(f"The folder '{target.parent}' does not exist. Create it first.")
    if not os.access(target.parent, os.W_OK):
        raise SpatialKDEError(f"The folder '{target.parent}' is read-only. Write elsewhere.")
    if target.exists() and not overwrite:
        raise SpatialKDEError(f"'{target}' exists. Replace it with overwrite=True, or rename it.")
    return target


def check_picture_target(path: Path, *, overwrite: bool) -> Path:
    """Refuse a path that a picture cannot be written to."""
    if path.suffix.lower() not in _PICTURES:
        raise SpatialKDEError(f"plot='{path}' must end in one of {', '.join(_PICTURES)}.")
    return check_target(path, overwrite=overwrite)


def check_page_target(path: Path, *, overwrite: bool) -> Path:
    """Refuse a path that a web page cannot be written to."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise SpatialKDEError(f"map='{path}' must end in .html.")
    return check_target(path, overwrite=overwrite)


def check_distinct(source: Path, *targets: Path | None) -> None:
    """Refuse to write over the input, or to write one file twice."""
    seen = [source.resolve()]
    for target in filter(None, targets):
        if target.resolve() in seen or (
            target.exists() and source.exists() and target.samefile(source)
        ):
            raise SpatialKDEError(f"'{target}' is the input, or another output. Choose a new name.")
        seen.append(target.resolve())


@contextlib.contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path in a scratch folder, and move that file onto `target` if all goes well."""
    target = target.resolve()  # through a link, to the file that it names
    # Not tempfile's folder: on Windows, a file that is made in that stays its owner's alone.
    folder = target.parent / f".spatialkde-{secrets.token_hex(6)}"
    try:
        folder.mkdir()
        draft = folder / f"draft{target.suffix}"
        yield draft
        with draft.open("rb+") as file:
            interruptibly(lambda: os.fsync(file.fileno()))
        draft.replace(target)
    except OSError as error:
        raise SpatialKDEError(
            f"Could not write '{target}': {error.strerror or error}. Check that the disk has room "
            "and that no other program holds the file. Any earlier file there is unchanged."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)
