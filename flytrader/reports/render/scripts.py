"""The scripts of a page, and the policy that lets it run those alone and request nothing."""

import hashlib
import zlib
from base64 import b64encode
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from flytrader.core.errors import FlytraderError
from flytrader.core.files import cache_folder, read_cached, write_cached

_OWN = ("unpack.js", "charts.js", "listings.js", "page.js")
_LEVEL = 4  # the default takes twice as long, to save 4%
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; "
    "img-src data:"
)


class Script(NamedTuple):
    element: str
    digest: bytes


def data_element(name: str, content: bytes) -> str:
    """In base 64, no text of a user's can end the element."""
    return f'<script type="text/plain" id="{name}">{b64encode(content).decode()}</script>'


@cache
def own_script() -> Script:
    source = "".join(
        Path(__file__).with_name("templates").joinpath(name).read_text("utf-8") for name in _OWN
    )
    return Script(
        f'<script type="module">{source}</script>', hashlib.sha256(source.encode()).digest()
    )


@cache
def plotly_script() -> Script:
    """The installed plotly.js, at two fifths of its size. Compressing it is slow, so it is kept."""
    package = find_spec("plotly")
    try:
        source = (
            Path((package and package.origin) or "")
            .with_name("package_data")
            .joinpath("plotly.min.js")
            .read_bytes()
        )
    except (OSError, ValueError):
        raise FlytraderError(
            "Charts need plotly.min.js, which the plotly package holds. Install plotly again."
        ) from None
    digest = hashlib.sha256(source).digest()
    kept = cache_folder() / "plotly" / digest.hex()[:32]
    if (compressed := read_cached(kept)) is None:
        write_cached(kept, compressed := zlib.compress(source, _LEVEL))
    return Script(data_element("plotly", compressed), digest)


def policy(scripts: list[Script]) -> str:
    allowed = " ".join(f"'sha256-{b64encode(script.digest).decode()}'" for script in scripts)
    return f"{_POLICY}; script-src {allowed}" if scripts else _POLICY
