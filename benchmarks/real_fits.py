"""Fits to series of the UCR archive: the max-norm on tall designs, and `alpha` on wide ones."""

from functools import partial

from benchmarks import fit_problems as problems
from benchmarks import fitters
from benchmarks.runner import Group, run

TALL = {
    "Crop, from 30": partial(problems.forecast, "Crop", 30),
    "PhalangesOutlinesCorrect, from 70": partial(problems.forecast, "PhalangesOutlinesCorrect", 70),
    "ElectricDevices": partial(problems.forecast, "ElectricDevices"),
    "FordA, from 100": partial(problems.forecast, "FordA", 100),
    **{
        name: partial(problems.forecast, name, training_only=False)
        for name in (
            "ItalyPowerDemand",
            "MoteStrain",
            "MedicalImages",
            "FaceAll",
            "ECG5000",
            "ChlorineConcentration",
        )
    },
}
WIDE = {
    f"{name}, alpha {alpha:g}": partial(problems.noisy_classes, name, alpha)
    for name in (
        *("Coffee", "Beef", "OliveOil", "Meat", "Ham"),  # Spectra.
        *("GunPoint", "Herring", "Haptics", "HandOutlines"),
    )
    for alpha in (1e-2, 1e-5)
}
GROUPS = [
    Group("Max-norm, tall", TALL, fitters.ours, {"PIQP": fitters.PIQP_DENSE}),
    Group("Penalised, wide", WIDE, fitters.ours, {"QuantileRegressor": fitters.QUANTILE_REGRESSOR}),
]

if __name__ == "__main__":
    run("real_fits", "Fits to real data", GROUPS)
