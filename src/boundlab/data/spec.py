"""An entry under `datasets:` in a study."""

import re
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from boundlab.data.kernels import KernelSpec
from boundlab.data.options import ReadOptions

Scale: TypeAlias = Literal["none", "unit", "max_abs"]
_ORIGINS = ("source", "path", "url", "openml")
_HEX_DIGITS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}


class DataSpec(ReadOptions):
    """Where a data set comes from, how it is read, and how its labels and features are prepared."""

    source: str | None = None
    path: str | None = Field(None, min_length=1)
    url: str | None = None
    openml: int | None = Field(None, ge=1, strict=True)
    test: str | None = Field(None, min_length=1)
    checksum: str | None = None
    test_checksum: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    label_noise: float = Field(0.0, ge=0, le=1)
    scale: Scale = "none"
    kernel: KernelSpec | None = None

    @field_validator("checksum", "test_checksum")
    @classmethod
    def _names_its_algorithm(cls, checksum: str | None) -> str | None:
        if checksum is None:
            return None
        named, _, digits = checksum.lower().replace(" ", "").rpartition(":")
        for algorithm, length in _HEX_DIGITS.items():
            if named in ("", algorithm) and re.fullmatch(f"[0-9a-f]{{{length}}}", digits):
                return f"{algorithm}:{digits}"
        raise ValueError(f"write it as sha256:<64 hex digits>; the algorithms are {', '.join(_HEX_DIGITS)}")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if sum(getattr(self, key) is not None for key in _ORIGINS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_ORIGINS)}")
        for key, needs in [
            ("test", ("path", "url")),
            ("checksum", ("path", "url")),
            ("test_checksum", ("test",)),
            ("test_label_file", ("test",)),
            ("params", ("source",)),
        ]:
            if getattr(self, key) and not any(getattr(self, other) for other in needs):
                raise ValueError(f"{key} goes with {' or '.join(needs)}")
        for address in (
            (self.url, self.test, self.label_file, self.test_label_file) if self.url is not None else ()
        ):
            if address is not None and not re.match(r"https?://[^/\s\[]|https?://\[", address, re.IGNORECASE):
                raise ValueError(f"with url, each file is an http or https address, which {address!r} is not")
        if self.path and "://" in self.path:
            raise ValueError("path names a local file; give an address as url")
        return self
