# Does the path of noisy gradient descent limit its error? Run: boundlab run study.yaml
name: noisy_descent
plugins: [noisy_descent.py]

datasets:
  digits: {source: digits, scale: unit}

models:
  descent: {learner: noisy_descent, rate: 4, noise: 0.15}

experiments:
  steps:
    datasets: [digits]
    models: [descent]
    sampling: population
    sweep: {n: [1500]}
    repeats: 50
    complexity: []
    bounds: [path_bound, fast_rate, maurer_2016_margin]

figures:
  main: {target: [error, gap], x: checkpoint, x_label: steps, bounds: [path_bound, fast_rate], width: 6.5}
