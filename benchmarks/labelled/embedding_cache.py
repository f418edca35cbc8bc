"""Each sentence's vectors are kept on disk, so that trying an idea costs no encoding."""

import sqlite3
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch


class EmbeddingCache:
    """`spared` counts the seconds that the vectors which were found had first taken."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.spared = folder, 0.0
        folder.mkdir(parents=True, exist_ok=True)

    def table(self, encoder: Any) -> sqlite3.Connection:
        name = f"{Path(encoder.spec.name).name}.{encoder.spec.layer}.{encoder.precision}.sqlite"
        database = sqlite3.connect(self.folder / name, timeout=600)
        database.execute("PRAGMA synchronous=OFF")
        database.execute("CREATE TABLE IF NOT EXISTS kept (pieces PRIMARY KEY, seconds, vectors)")
        return database

    def attach(self, encoder_class: Any) -> None:
        plain = encoder_class.embed

        def embed(encoder: Any, pieces: Any) -> torch.Tensor:
            database = self.table(encoder)
            keys = [np.array(ids, np.int32).tobytes() for ids in pieces.tolist()]
            query = "SELECT seconds, vectors FROM kept WHERE pieces = ?"
            found = [database.execute(query, [key]).fetchone() for key in keys]
            self.spared += sum(row[0] for row in found if row)
            if missing := [n for n, row in enumerate(found) if not row]:
                new, started = pieces[np.array(missing)], time.process_time()
                vectors = plain(encoder, new).half().cpu().split(new.lengths.tolist())
                each = (time.process_time() - started) / max(len(new.ids), 1)
                for n, own in zip(missing, vectors, strict=True):
                    found[n] = each * len(own), own.numpy().tobytes()
                with database:
                    rows = ((keys[n], *found[n]) for n in missing)
                    database.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", rows)
            database.close()
            joined = np.frombuffer(b"".join(row[1] for row in found), np.float16)
            return torch.tensor(joined).view(-1, encoder.width).to(encoder.device, encoder.dtype)

        encoder_class.embed = embed

    def clock(self) -> float:
        """Processor time, as it would be without the cache."""
        return time.process_time() + self.spared
