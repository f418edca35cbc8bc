"""What is made from a file is no more readable than that file."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def privacy_mask(files: Iterable[Path]) -> int:
    """The umask that keeps out whoever cannot read all of these files."""
    group = others = True
    real = {file.resolve() for file in files if file.is_file()}
    for path in real | {folder for file in real for folder in file.parents}:
        status = path.stat()
        needed = 0o1 if stat.S_ISDIR(status.st_mode) else 0o4
        others = others and bool(status.st_mode & needed)
        group = group and bool(status.st_mode & needed << 3 * (status.st_gid == os.getegid()))
    return 0o070 * (not group) | 0o007 * (not others)


@contextmanager
def new_files_masked(mask: int) -> Iterator[None]:
    """For this process and its children, on top of the user's own umask."""
    own = os.umask(0o077)
    os.umask(own | mask)
    try:
        yield
    finally:
        os.umask(own)
