"""How to read a file, where the file itself does not say."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AliasChoices, BeforeValidator, Field, StrictBool, field_validator

from boundlab.data.dataset import Task
from boundlab.data.limits import MAX_FEATURES
from boundlab.data.templates import expanded
from boundlab.settings import Settings

Format: TypeAlias = Literal[
    "libsvm", "arff", "csv", "parquet", "npz", "npy", "idx", "mat", "conll", "conllu", "ocr"
]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_names(value: Any) -> Any:
    return [str(item) if type(item) is int else item for item in _listed(value)]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class ReadOptions(Settings):
    """The keyword arguments of `boundlab.load`, which are also keys of a study's data set. See docs/data.md."""

    task: Task | None = None
    format: Format | None = None
    features: int | None = Field(None, ge=1, le=MAX_FEATURES)
    labels: Names = Field((), validation_alias=AliasChoices("labels", "label"))
    label_file: str | None = None
    test_label_file: str | None = None
    label_separator: str | None = Field(None, min_length=1)
    inputs: str | None = None
    ignore: Names = ()
    keep: Names = ()
    categories: Names = ()
    text: Names = ()
    buckets: int = Field(2**16, ge=1, le=MAX_FEATURES)
    missing: Literal["drop", "fill", "zero"] | None = None
    separator: str | None = Field(None, pattern=r'^[^"\r\n]$')
    decimal: Literal[".", ","] = "."
    header: StrictBool = True
    quotes: StrictBool = True
    columns: Names = ()
    templates: Names = ()
    min_count: int = Field(1, ge=1)
    train_folds: Annotated[tuple[int, ...], BeforeValidator(_listed)] = ()

    @field_validator("separator", mode="before")
    @classmethod
    def _separator_by_name(cls, separator: Any) -> Any:
        """YAML leaves \\t as two characters unless it stands in double quotes."""
        names = {"\\t": "\t", "tab": "\t", "space": " ", "\\s+": " "}
        return names.get(separator, separator) if isinstance(separator, str) else separator

    @field_validator("templates")
    @classmethod
    def _templates_parse(cls, templates: tuple[str, ...]) -> tuple[str, ...]:
        expanded(templates)
        return templates

    def chosen(self) -> dict[str, Any]:
        """The reading options that differ from their defaults."""
        fields = ReadOptions.model_fields.items()
        return {key: getattr(self, key) for key, field in fields if getattr(self, key) != field.default}
