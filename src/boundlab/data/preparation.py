"""From data as it was read to data as a study trains on it."""

from boundlab.data.dataset import Dataset
from boundlab.data.kernels import mapped
from boundlab.data.noise import with_label_noise
from boundlab.data.spec import DataSpec
from boundlab.data.transform import class_subset, scaled


def prepared(
    data: Dataset, spec: DataSpec, seed: int = 0, classes: int | None = None, precision: str = "float64"
) -> Dataset:
    """In this order: a subset of the classes, label noise, scaling, and the kernel's feature map."""
    if classes:
        data = class_subset(data, classes, seed)
    data = with_label_noise(data, spec.label_noise, seed)
    if spec.kernel:
        return scaled(mapped(scaled(data, spec.scale), spec.kernel, seed), "none", precision)
    return scaled(data, spec.scale, precision)
