"""Any objective as an estimator, with standard errors that suit it."""

from numeric.models.model import Model
from numeric.models.named import NAMED
from numeric.stored import publish

__all__ = ["NAMED", "Model"]

publish(Model)
