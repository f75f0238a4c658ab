"""Three models with scikit-learn's conventions, fitted by code that is generated from `derive.models`."""

from numeric.estimators.discriminant import LinearDiscriminantAnalysis
from numeric.estimators.linear import LinearRegression
from numeric.estimators.logistic import LogisticRegression
from numeric.stored import publish

__all__ = ["LinearDiscriminantAnalysis", "LinearRegression", "LogisticRegression"]

publish(LinearDiscriminantAnalysis, LinearRegression, LogisticRegression)
