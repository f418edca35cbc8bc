"""The default corpus: Jane Austen's six novels, from conda-forge's `r-janeaustenr` package."""

import asyncio
import hashlib
import tempfile
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
lazy import rattler
lazy import rdata
lazy from rattler.package_streaming import download_and_extract

from bertgrams.errors import BertgramsError
from bertgrams.storage import atomic

NOVELS = [
    "emma",
    "mansfieldpark",
    "northangerabbey",
    "persuasion",
    "prideprejudice",
    "sensesensibility",
]
SHA256 = "6b5f73faeee8f66d951514c4c2acbcbc03a79e6e4ab905f3fd59ab0d491e8402"


async def _download(folder: Path) -> None:
    gateway = rattler.Gateway(cache_dir=folder / "repodata")
    found = await gateway.query(["conda-forge"], ["noarch"], ["r-janeaustenr ==1.0.0"], False)
    await download_and_extract(rattler.Client(), found[0][-1].url, folder / "package")


def _read_novels(data: Path) -> list[str]:
    """R's lazy-load database: an index of offsets, and a zlib stream of an RDS body at each."""
    with warnings.catch_warnings(action="ignore"):  # about file extensions and encodings
        places = rdata.read_rds(data / "Rdata.rdx")["variables"]
        database, novels = (data / "Rdata.rdb").read_bytes(), []
        for name in NOVELS:
            start, length = places[name]
            body = zlib.decompress(database[start + 4 : start + length])
            lines = rdata.conversion.convert(rdata.parser.parse_data(body, extension=".rds"))
            novels.append("\n".join(lines).replace("_", "") + "\n")  # _italics_ is markup
    return novels


def austen_files() -> list[Path]:
    """One text file a novel, in the user's cache; downloaded and verified on first use."""
    cache = platformdirs.user_cache_path("bertgrams") / "austen"
    files = [cache / f"{name}.txt" for name in NOVELS]
    if all(file.is_file() for file in files):
        return files
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
                thread.submit(asyncio.run, _download(Path(scratch))).result()
        except Exception as error:  # rattler's errors share no base class
            raise BertgramsError(
                f"could not download the Austen corpus from conda-forge ({error}). Run once with "
                "a network, or use your own text: --config corpus=PATH"
            ) from error
        novels = _read_novels(next(Path(scratch).rglob("Rdata.rdx")).parent)
    if (found := hashlib.sha256("".join(novels).encode()).hexdigest()) != SHA256:
        raise BertgramsError(f"the downloaded Austen corpus has the wrong checksum, {found}")
    for file, novel in zip(files, novels, strict=True):
        with atomic(file) as partial:
            partial.write_text(novel, "utf-8")
    return files
