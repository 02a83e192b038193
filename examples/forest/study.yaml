# How well can a forest's own trees certify its error? Run: boundlab run study.yaml
name: forest
plugins: [forest.py]

datasets:
  digits: {source: digits}

models:
  forest: {estimator: sklearn.ensemble.RandomForestClassifier, params: {n_estimators: 50}}
  half: {estimator: sklearn.ensemble.RandomForestClassifier, params: {n_estimators: 50}, certificate: holdout}

experiments:
  sizes:
    datasets: [digits]
    models: [forest, half]
    sampling: population
    sweep: {n: [200, 400, 800, 1600]}
    repeats: 20
    complexity: []
    bounds: [first_order, tandem, holdout]

figures:
  main: {target: error, width: 6.5, y_scale: log}
