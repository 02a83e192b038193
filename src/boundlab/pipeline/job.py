"""One unit of work. The plan describes it in a `.job` file, which a Snakemake rule hands to `worker`."""

import json
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundlab.plugins import reads
from boundlab.plugins.code import code_digest
from boundlab.plugins.contents import Defined
from boundlab.storage import read_json

WORK = Path("work")
STEPS = (
    *("fetch", "prepare", "split", "train", "measure", "minimum", "draws", "complexity"),
    *("bounds", "tables", "figures", "report", "publish"),
)
START_SECONDS = 1.0
INTERPRETER_BYTES = 500e6  # Python with numba while it compiles
EDITED = "was edited after this study started; run the same command again"


@dataclass(frozen=True)
class Job:
    """A call of `steps.<step>.run(folder, **arguments)`, which fills the folder that then becomes `output`.

    Paths are relative to the folder that holds work/. `key` is a hash of all that the plan knows the output to
    depend on, and `part` tells batches of one key apart.
    """

    step: str
    key: str
    part: str
    inputs: list[str]
    arguments: dict[str, Any]
    root: str
    plugins: list[Defined]
    sources: reads.Record
    """The files that were read when the plug-ins were loaded for the plan."""
    code: str
    message: str
    seconds: float
    memory: float
    gpus: int = 0

    @property
    def output(self) -> str:
        return output_of(self.step, self.key, self.part)

    @property
    def python(self) -> str:
        return sys.executable

    def write(self, base: Path) -> None:
        """Every plan writes its jobs anew where they differ."""
        file, content = base / f"{self.output}.job", json.dumps(vars(self)).encode()
        if not file.exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_name(f".{file.name}.{os.getpid()}")
            draft.write_bytes(content)
            draft.replace(file)

    @staticmethod
    def read(output: str) -> "Job":
        fields = read_json(f"{output}.job")
        return Job(**fields | {"plugins": [Defined(*each) for each in fields["plugins"]]})

    def megabytes(self, attempt: int = 1) -> int:
        """The memory to ask for, doubled on each retry."""
        return math.ceil((INTERPRETER_BYTES + self.memory) / 1e6) * 2 ** (attempt - 1)

    def minutes(self, attempt: int = 1) -> int:
        """The time to ask for: three times the estimate, plus five minutes for compiling; doubled on each retry."""
        return math.ceil(5 + 3 * self.seconds / 60) * 2 ** (attempt - 1)


def output_of(step: str, key: str, part: str = "all") -> str:
    return f"{WORK}/{step}/{key}/{part}"


def step_code(step: str) -> str:
    """A hash of the part of boundlab that a step depends on."""
    if step in ("figures", "report", "publish"):
        return code_digest("report")
    return code_digest("tables" if step in ("measure", "bounds", "tables") else "runs")
