"""Compiled templates on disk, since compiling them takes longer than filling them in."""

from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from flytrader.core.compiled.sources import package_hash
from flytrader.core.files import cache_folder, read_cached, write_cached


def _path(bucket: Bucket) -> Path:
    return cache_folder() / "templates" / f"{package_hash()}-{jinja2.__version__}-{bucket.key}"


class TemplateCache(jinja2.BytecodeCache):
    """Jinja itself passes over what another Python made, or an earlier text of the template."""

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(read_cached(_path(bucket)) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        write_cached(_path(bucket), bucket.bytecode_to_string())
