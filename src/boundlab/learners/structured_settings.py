"""The config keys of a structured model, and what can be told from them before training."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from boundlab.data.dataset import Shape
from boundlab.errors import InputError
from boundlab.graphs.family import Family, table_rows
from boundlab.learners.base import Cost, Learner
from boundlab.penalties.norms import Norm
from boundlab.solvers.structured.losses import LossName, StructuredLoss

MAX_FAMILIES = 32

# Seconds for a token's fixed work, for a weight read or written, and for a cell of a factor in each engine.
_TOKEN, _WEIGHT, _FOREST_CELL, _TABLE_CELL = 1e-7, 1.5e-10, 1e-10, 2e-9
_GRAPH_WIDTH, _EXACT_PASSES = 3, 200


class StructuredSettings(Learner):
    """docs/structured.md describes the keys."""

    has_passes: ClassVar[bool] = True

    loss: LossName = "softmax"
    rho: float = Field(1.0, ge=1e-6, le=1e6)
    tau: float = Field(0.0, ge=0, le=1e6)
    hamming: Literal["mean", "sum"] = "mean"
    order: int = Field(1, ge=0, le=2)
    window: int = Field(0, ge=0, le=16)
    families: tuple[Family, ...] = Field((), max_length=MAX_FAMILIES)
    vote_penalty: float = Field(0.0, ge=0)
    penalty: Literal["frobenius", "l1_ball", "l2_ball", "lp_ball"] = "frobenius"
    p: float | None = Field(None, gt=1, lt=2)
    lam: float = Field(0.01, alias="lambda", ge=0)
    """Always 0 under a ball."""
    radius: float | None = Field(None, gt=0)
    solver: Literal["sgd", "exact"] = "sgd"
    step: Literal["paper", "theory"] = "paper"
    step_size: float | None = Field(None, gt=0)
    passes: float | None = Field(None, gt=0)
    """5 unless it is set; always None for the exact solver."""
    average: bool = False

    @model_validator(mode="after")
    def _settle_passes_and_lambda(self) -> Self:
        object.__setattr__(self, "passes", None if self.solver == "exact" else self.passes or 5.0)
        if self.penalty != "frobenius" and "lam" not in self.model_fields_set:
            object.__setattr__(self, "lam", 0.0)
        return self

    @property
    def loss_function(self) -> StructuredLoss:
        return StructuredLoss(self.loss, self.rho, self.tau, self.hamming)

    @property
    def uses(self) -> list[tuple[str, str]]:
        return []

    @property
    def norm(self) -> Norm:
        """The norm of the ball, or of the penalty."""
        return Norm("lp", self.p or (1.0 if self.penalty == "l1_ball" else 2.0))

    @property
    def members(self) -> tuple[Family, ...]:
        """The families that are trained: one, unless this is an ensemble."""
        return self.families or (Family(order=self.order, window=self.window),)

    @property
    def family(self) -> Family:
        """The family of the final weights."""
        return Family(order=max(f.order for f in self.members), window=max(f.window for f in self.members))

    def check(self, shape: Shape) -> None:
        ball, loss = self.penalty != "frobenius", self.loss_function
        for fault, message in [
            (ball and self.radius is None, f"radius: {self.penalty} needs one"),
            (ball and self.lam, "lambda: a ball has a radius and no penalty"),
            (ball and self.average, "average: is for the frobenius penalty"),
            (ball and self.step == "theory", "step: inside a ball the step is always step_size/√t"),
            (not ball and self.radius, "radius: needs the penalty l1_ball, l2_ball or lp_ball"),
            (
                (self.p is None) == (self.penalty == "lp_ball"),
                "p: goes with the penalty lp_ball, which needs one",
            ),
            (
                self.penalty == "lp_ball" and self.solver != "exact",
                "solver: an lp_ball needs the exact solver",
            ),
            (not ball and not self.lam, "lambda: should be greater than 0"),
            (
                self.step == "theory" and self.step_size,
                "step_size: the theory step is 1/(λt), with no free size",
            ),
            (self.tau and not loss.uses_hamming, "tau: is for the additive and multiplicative losses"),
            (
                self.hamming == "sum" and not loss.uses_hamming,
                "hamming: is for the additive and multiplicative losses",
            ),
            (
                self.families and (self.order, self.window) != (1, 0),
                "families: each has its own order and window",
            ),
            (len(set(self.families)) < len(self.families), "families: lists a family twice"),
            (self.vote_penalty and not self.families, "vote_penalty: needs families"),
            (
                self.solver == "exact" and not self.has_exact_solver,
                "solver: exact is for one family with the softmax loss",
            ),
        ]:
            if fault:
                raise InputError(message)
        self.family.check(shape)

    @property
    def has_exact_solver(self) -> bool:
        return self.loss == "softmax" and not self.families

    def cost(self, shape: Shape, n: int, passes: Sequence[float]) -> Cost:
        length, c, family, exact = shape.rows / shape.n, shape.c, self.family, self.solver == "exact"
        columns, passes = max(c, 16), passes or [self.passes or _EXACT_PASSES * (5 if self.radius else 1.5)]

        def seconds(of: Family, layers: float) -> float:
            """To score one example and run inference on it."""
            cells = _FOREST_CELL * table_rows(c, of.order) * columns
            if of.order == 2 or (shape.task == "graph" and of.order):
                cells = _TABLE_CELL * c ** (1 + (2 if of.order == 2 else _GRAPH_WIDTH))
            return length * (layers * (_TOKEN + cells) + _WEIGHT * of.span * columns * shape.nnz / shape.rows)

        layers = 1 + length / 2 if self.loss == "multiplicative" else 2
        training = max(passes) * n * sum(seconds(member, layers) for member in self.members)
        measuring = len(passes) * (shape.n + 2 * n) * (seconds(family, 4 + length / 2) + 10 * _TOKEN * length)
        size, copies = family.rows(shape.d, c) * columns, 30 if exact else 5 + len(self.families)
        sample = 48 * family.span * n * shape.nnz / shape.n + 48 * max(passes) * n * (not exact)
        return Cost(0.02 + training + measuring + 2e-8 * size * len(passes), 8 * copies * size + sample + 2e8)
