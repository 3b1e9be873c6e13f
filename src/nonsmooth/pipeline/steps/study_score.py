"""Score the study's fits on one data set."""

import json
from itertools import islice

import numpy as np
from msgspec.structs import asdict

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scores import recalls
from nonsmooth.experiment.scoring import score_fits
from nonsmooth.files import read_json, write_text
from nonsmooth.report.formats import csv_grid
from nonsmooth.study.design import Design, filled

COLUMNS = (
    *("dataset", "values", "n_train", "minority_share", "rare_class", "label_noise"),
    *("model", "draw", "seed", "n_test", "balanced_accuracy", "accuracy", "minority_recall"),
    *(
        "train_loss",
        "zero_loss",
        "collapsed",
        "one_class",
        "status",
        "verdict",
        "seconds",
        "confusion",
        "n_dropped",
    ),
)


def score(
    dataset: str,
    split: str,
    design: str,
    fits: list[str],
    scores: str,
    name: str,
    models: list[str],
) -> None:
    y = Dataset.load(dataset).y
    classes = np.unique(y)
    cells = filled(Design.of(read_json(design)).cells, load_draws(split))
    rows = []
    for model, path in zip(models, fits, strict=True):
        remaining = iter(load_fits(path))
        for cell, draws in cells:
            for fit in score_fits(y, draws, list(islice(remaining, len(draws)))):
                row = {**asdict(cell), **fit, "dataset": name, "model": model}
                if cell.rare is not None:
                    row["rare_class"] = str(classes[cell.rare])
                    row["minority_recall"] = recalls(np.array(fit["confusion"]))[cell.rare]
                row["one_class"] = np.count_nonzero(np.sum(fit["confusion"], axis=0)) == 1
                row["confusion"] = json.dumps(fit["confusion"])
                rows.append([row.get(column) for column in COLUMNS])
    write_text(scores, csv_grid(COLUMNS, rows))
