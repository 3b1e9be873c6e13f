"""Score one scenario's fits."""

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import score_fits
from nonsmooth.files import write_json


def scenario(dataset: str, split: str, fits: list[str], out: str, models: list[str]) -> None:
    data, draws = Dataset.load(dataset), load_draws(split)
    classes = np.unique(data.y)
    counts = [np.bincount(draw.train_classes, minlength=len(classes)).tolist() for draw in draws]
    scores = {
        "provenance": data.provenance,
        "classes": [str(label) for label in classes],
        "train_counts": counts,
        "test_sizes": [len(draw.test) for draw in draws],
        "fits": {
            model: score_fits(data.y, draws, load_fits(path))
            for model, path in zip(models, fits, strict=True)
        },
    }
    write_json(out, scores)
