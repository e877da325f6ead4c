"""Where things that are slow to work out are kept between runs."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path | None:
    """None where nothing can be written, as on a read-only system: a cache is never needed."""
    folder = Path(os.environ.get("BERRYSIGHT_CACHE") or user_cache_path("berrysight")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def trim(folder: Path, pattern: str, most_bytes: int) -> None:
    """Delete the oldest files that match, until the rest fit. The user chooses the folder, so others may be theirs."""
    with suppress(OSError):  # another process may be at it too
        for file in sorted(folder.glob(pattern), key=os.path.getmtime, reverse=True):
            most_bytes -= file.stat().st_size
            if most_bytes < 0:
                file.unlink()
