# `snakemake --cores N study`. README.md, beside this file, explains every key.
study:
  # A name that `datasets` does not define is taken from the UCR archive.
  datasets:
    [BeetleFly, BirdChicken, Coffee, Computers, ECG200, FordA, FordB, GunPoint, GunPointAgeSpan,
     GunPointMaleVersusFemale, GunPointOldVersusYoung, Herring, ItalyPowerDemand, Lightning2,
     Chinatown, DistalPhalanxOutlineCorrect, MiddlePhalanxOutlineCorrect,
     ProximalPhalanxOutlineCorrect, PhalangesOutlinesCorrect, ECGFiveDays, Earthquakes,
     FreezerRegularTrain, FreezerSmallTrain, Ham, HandOutlines, HouseTwenty, MoteStrain, PowerCons]
  # The regularised model was designed on these; the others are reported apart.
  development:
    [BeetleFly, BirdChicken, Coffee, Computers, ECG200, FordA, FordB, GunPoint, GunPointAgeSpan,
     GunPointMaleVersusFemale, GunPointOldVersusYoung, Herring, ItalyPowerDemand, Lightning2]
  models:
    [uniform_min_norm, regularized_uniform, least_squares, mse, ridge, ridge_balanced,
     ridge_tuned, logistic]
  subject: uniform_min_norm
  controls: [least_squares, mse]
  values: [all, 8]
  sizes: [20, 50]
  minority_shares: [0.5, 0.1]
  label_noise: [0, 0.1]
  resamples: 30

models:
  ridge:
    kind: estimator
    import: sklearn.linear_model.RidgeClassifierCV
    params:
      alphas: &alphas [0.001, 0.00316, 0.01, 0.0316, 0.1, 0.316, 1, 3.16, 10, 31.6, 100, 316, 1000]
  ridge_balanced:
    kind: estimator
    import: sklearn.linear_model.RidgeClassifierCV
    params: {alphas: *alphas, class_weight: balanced}
  # Scaled like the regularised model. Its penalty, too, was chosen on the development sets.
  ridge_tuned:
    kind: estimator
    import: nonsmooth.study.controls.TunedRidge
    params: {penalty: 0.003}
  logistic:
    kind: estimator
    import: sklearn.linear_model.LogisticRegression
    params: {class_weight: balanced, max_iter: 1000}
    standardize: true
  # Optional: `pip install numba`, then add it to a list of models. It needs series of 9 or more
  # values, so set `values: [all]` to use it in the study.
  minirocket:
    kind: estimator
    import: sktime.classification.kernel_based.RocketClassifier
    params: {rocket_transform: minirocket}
