"""Cross-validated accuracy on three or more classes, beside standardised logistic regression."""

import argparse
import warnings

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish, ucr_dataset
from nonsmooth import ManhattanClassifier, RegularizedUniformClassifier, UniformClassifier
from nonsmooth.estimators import CollapseWarning, DroppedDirectionWarning

SKLEARN_SETS = ("iris", "wine", "digits")
# Every set of the package source with 3 to 10 classes, series of one length without gaps, and a
# training file under 450 kB.
UCR_SETS = (
    "ArrowHead",
    "Beef",
    "BME",
    "Car",
    "CBF",
    "DiatomSizeReduction",
    "DistalPhalanxOutlineAgeGroup",
    "DistalPhalanxTW",
    "FaceFour",
    "InsectEPGRegularTrain",
    "InsectEPGSmallTrain",
    "Lightning7",
    "Meat",
    "MedicalImages",
    "MiddlePhalanxOutlineAgeGroup",
    "MiddlePhalanxTW",
    "OliveOil",
    "Plane",
    "ProximalPhalanxOutlineAgeGroup",
)
FOLDS = 5
MODELS = {
    "Logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "Regularised": RegularizedUniformClassifier(),
    "Uniform": UniformClassifier(),
    "Manhattan": ManhattanClassifier(),
}


def rows_of(name):
    """All rows: of a UCR set, those of both files."""
    if name in SKLEARN_SETS:
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    data = ucr_dataset(name)
    return data.X, data.y


def accuracies(X, y):
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return [
        100 * cross_val_score(model, X, y, cv=folds, error_score="raise").mean()
        for model in MODELS.values()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*SKLEARN_SETS, *UCR_SETS])
    warnings.simplefilter("ignore", CollapseWarning)
    warnings.simplefilter("ignore", DroppedDirectionWarning)
    lines, scores = [], []
    with threadpool_limits(1):
        for name in parser.parse_args().sets:
            X, y = rows_of(name)
            scores.append(accuracies(X, y))
            shape = f"{len(X):,} × {X.shape[1]}"
            lines.append([name, shape, len(np.unique(y)), *(f"{x:.1f}" for x in scores[-1])])
    lines.append(["**Mean**", "", "", *(f"**{x:.1f}**" for x in np.mean(scores, axis=0))])
    publish(
        "multiclass",
        f"Accuracy in percent over {FOLDS} stratified folds, with default settings.",
        markdown_table(["Data set", "Rows × columns", "Classes", *MODELS], lines),
    )


if __name__ == "__main__":
    main()
