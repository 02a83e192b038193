"""The study file's JSON Schema, for editors. `python -m boundlab.study.schema` rewrites the shipped copy."""

from typing import Any, Union

from pydantic import create_model

from boundlab.learners.certificates.wrapper import certificate_names
from boundlab.learners.constrained import ConstrainedLearner
from boundlab.learners.estimator import EstimatorLearner
from boundlab.learners.registry import learner_class
from boundlab.learners.structured import StructuredLearner
from boundlab.learners.vector import VectorLearner
from boundlab.storage import write_json
from boundlab.study.config import Config
from boundlab.study.location import PIPELINE

SCHEMA_FILE = PIPELINE / "workflow" / "schemas" / "study.schema.json"


def schema() -> dict[str, Any]:
    users = create_model("UsersLearner", __config__={"extra": "allow"}, learner=(str, ...))
    certified = (
        learner_class(entry | {"certificate": name}, task)
        for entry, task in [({}, "multiclass"), ({}, "sequence"), ({"estimator": ""}, "multiclass")]
        for name in certificate_names()
    )
    kinds = (
        *(VectorLearner, StructuredLearner, EstimatorLearner),
        *certified,
        ConstrainedLearner,
        users,
    )
    models: Any = dict[str, Union[kinds]]  # type: ignore[valid-type]  # noqa: UP007
    return create_model("Study", __base__=Config, models=(models, {})).model_json_schema()


if __name__ == "__main__":
    write_json(SCHEMA_FILE, schema(), indent=1)
