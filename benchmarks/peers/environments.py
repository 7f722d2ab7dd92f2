"""Each peer needs versions of pandas and NumPy of its own, so each gets an environment under .peers/."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

HOME = Path(__file__).parents[2] / ".peers"
PEERS = {
    "Evidently": ["evidently==0.7.*", "pandas<3"],
    "NannyML": ["nannyml==0.13.*", "statsmodels", "pandas<3"],
    "whylogs": ["whylogs[viz]==1.6.*", "numpy<2", "pandas<3"],
}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "EVIDENTLY_DISABLE_TELEMETRY": "1",
    "NML_DISABLE_USAGE_LOGGING": "1",
    "WHYLOGS_NO_ANALYTICS": "1",
}


def python_of(peer: str) -> Path:
    folder = HOME / peer.lower()
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[peer]], check=True)
        ready.touch()
    return python


def run(peer: str, table: str) -> dict[str, Any]:
    """The peer's CPU seconds, and the columns in which it finds drift."""
    command = [python_of(peer), "-W", "ignore", Path(__file__).with_name("rivals.py"), peer.lower(), table]
    output = subprocess.run(command, env=os.environ | NO_TELEMETRY, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output.splitlines()[-1])
