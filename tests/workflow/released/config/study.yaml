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

  # Two further questions. To skip one, delete it or set it to null.
  rare_groups:
    # Every set of the package source that has four classes with enough rows.
    datasets:
      [AllGestureWiimoteX, AllGestureWiimoteY, AllGestureWiimoteZ, CinCECGTorso, CricketX, CricketY,
       CricketZ, Crop, DiatomSizeReduction, DistalPhalanxTW, ECG5000, EOGHorizontalSignal,
       EOGVerticalSignal, ElectricDevices, EthanolLevel, FaceAll, FacesUCR, FiftyWords, Fish,
       GesturePebbleZ1, GesturePebbleZ2, Haptics, InlineSkate, InsectWingbeatSound, Mallat,
       MedicalImages, MelbournePedestrian, MiddlePhalanxTW, MixedShapesRegularTrain,
       MixedShapesSmallTrain, NonInvasiveFetalECGThorax1, NonInvasiveFetalECGThorax2, OSULeaf, PLAID,
       Phoneme]
    related:
      - [AllGestureWiimoteX, AllGestureWiimoteY, AllGestureWiimoteZ]
      - [CricketX, CricketY, CricketZ]
      - [DistalPhalanxTW, MiddlePhalanxTW]
      - [EOGHorizontalSignal, EOGVerticalSignal]
      - [FaceAll, FacesUCR]
      - [GesturePebbleZ1, GesturePebbleZ2]
      - [MixedShapesRegularTrain, MixedShapesSmallTrain]
      - [NonInvasiveFetalECGThorax1, NonInvasiveFetalECGThorax2]
    models: [uniform_min_norm, regularized_uniform, least_squares, logistic]
    subject: uniform_min_norm
    controls: [least_squares, logistic]
    values: [8, 16]
    common: 46
    rare: 4
    resamples: 50
  measurements:
    synthetic: [uniform, normal]
    datasets: [FordA, FreezerRegularTrain, MoteStrain, PhalangesOutlinesCorrect]
    inputs: 3
    noise: [uniform, rounded, triangular, normal, outlying]
    simulators: [friedman1, friedman2, friedman3, projectile, pendulum, enzyme]
    models: [uniform_min_norm, least_squares, manhattan]
    subject: uniform_min_norm
    controls: [least_squares, manhattan]
    sizes: [20, 50, 200, 1000]
    resamples: 50

# Series of unequal length, or with gaps.
datasets:
  AllGestureWiimoteX: {ucr: AllGestureWiimoteX, length: 256, missing: interpolate}
  AllGestureWiimoteY: {ucr: AllGestureWiimoteY, length: 256, missing: interpolate}
  AllGestureWiimoteZ: {ucr: AllGestureWiimoteZ, length: 256, missing: interpolate}
  GesturePebbleZ1: {ucr: GesturePebbleZ1, length: 256, missing: interpolate}
  GesturePebbleZ2: {ucr: GesturePebbleZ2, length: 256, missing: interpolate}
  MelbournePedestrian: {ucr: MelbournePedestrian, missing: interpolate}
  PLAID: {ucr: PLAID, length: 256, missing: interpolate}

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
