"""What an unfinished fetch has received so far, kept beside its folder so that it can resume."""

import json
import shutil
from collections.abc import Callable
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

import pandas as pd

from flytrader.core.files import read_cached, write_atomically, write_cached
from flytrader.core.seals import digest
from flytrader.data.fetch import clock

SHELF_LIFE = timedelta(days=3)


class Downloads:
    """Tables by key. All are as of `began`, so that a resumed fetch ends on one day throughout."""

    def __init__(self, market_folder: Path, purpose: str) -> None:
        folder = market_folder.resolve()
        self._folder = folder.with_name(f".{folder.name}.unfinished-{purpose}")
        self._stamp = self._folder / "began.json"
        self.began = clock.now()
        try:
            began = datetime.fromisoformat(json.loads(self._stamp.read_bytes()))
            self.resumed = timedelta(0) <= self.began - began < SHELF_LIFE
        except (OSError, ValueError, TypeError):
            self.resumed = False
        if self.resumed:
            self.began = began
        else:
            self.discard()

    def table(self, key: tuple[object, ...], download: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table kept under `key`, with its `attrs`; downloaded and kept if there is none."""
        path = self._folder / digest(repr(key).encode())[:32]
        if (kept := read_cached(path)) is not None:
            return pd.read_parquet(BytesIO(kept))
        table = download()
        if not self._stamp.exists():
            write_atomically(self._stamp, json.dumps(self.began.isoformat()))
        write_cached(path, table.to_parquet())
        return table

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
