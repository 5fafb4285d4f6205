"""Reads what pip prints: how far it is, and why it failed."""

import re
from pathlib import Path

from rlmuscle.cache import size_text

from .programs import last_line
from .steps import Status

_DOWNLOADING = 0.6  # of an installation's time
_NETWORK = r"Retrying \(|ConnectionError|ProxyError|SSLError|[Tt]imed out|HTTP error|incomplete-download"


class Progress:
    """Turns the lines of one `pip install --progress-bar raw` into a status within a span of all work."""

    def __init__(self, expected: float, packages: Path, span: tuple[float, float]) -> None:
        """`expected` is about how many bytes come down, and `packages` is where they are installed."""
        self._expected, self._packages, self._span = expected, packages, span
        self._earlier = self._current = self._to_install = 0
        self._present = self._installed()
        self._stage = "Finding the packages"

    def __call__(self, lines: list[str]) -> Status:
        for line in lines:
            if progress := re.fullmatch(r"Progress (\d+) of \d+", line):
                self._current = int(progress[1])
                self._stage = f"Downloading: {size_text(self._earlier + self._current)}"
            elif line.lstrip().startswith("Downloading "):
                self._earlier, self._current = self._earlier + self._current, 0
            elif line.startswith("Installing collected packages:"):
                self._to_install = line.count(",") + 1
        share = _DOWNLOADING * min((self._earlier + self._current) / self._expected, 1.0)
        if self._to_install:
            done = len(self._installed() - self._present)
            self._stage = f"Installing: {min(done + 1, self._to_install)} of {self._to_install}"
            share = _DOWNLOADING + (1 - _DOWNLOADING) * min(done / self._to_install, 1.0)
        start, end = self._span
        return Status(self._stage, start + (end - start) * share)

    def _installed(self) -> set[Path]:
        return set(self._packages.glob("*.dist-info/INSTALLER"))


def explain(output: str, wheels: Path | None, online: bool) -> str:
    """The cause of a failure, and its remedy."""
    missing = re.search(r"No matching distribution found for (\S+)", output)
    if re.search(r"Errno (28|122)|WinError 112", output):
        return "The disk is full. Make room, or choose another Engine Folder"
    if "Long Path" in output:
        return "A path is too long for Windows. Choose an Engine Folder with a short one"
    if re.search(r"Errno 13|WinError (5|32)\b", output):
        return "A file is protected or in use. Close other Blenders, or choose another Engine Folder"
    if missing and wheels:
        return f"{wheels} has no wheel of {missing[1]} for this machine and this Python. Add one"
    if missing and not online:
        return f"{missing[1]} must be downloaded. Allow online access, or choose a Wheel Folder"
    if "ResolutionImpossible" in output:
        return "No versions of the packages fit together. Update the add-on, and any NVIDIA driver"
    if re.search(_NETWORK, output):
        return "The download failed. Check the connection and any proxy, or choose a Wheel Folder"
    if missing:
        return f"The package index has no {missing[1]} for this machine. Check pip's configuration"
    return f"pip stopped ({last_line(output) or 'without a message'})"
