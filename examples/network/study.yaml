# Do norms explain what a network learns, and what it merely memorises? Run: boundlab run study.yaml
name: network
plugins: [network.py]

datasets:
  fashion: {source: fashion_mnist, scale: unit}

models:
  net: {learner: network, epochs: 150}

experiments:
  noise:
    datasets: [fashion]
    models: [net]
    sampling: split
    sweep: {n: [1000], width: [64, 256], label_noise: [0, 0.25, 0.5, 1]}
    repeats: 3
    complexity: []
    bounds: [spectral_margin, distance_from_start]

figures:
  main: {target: [error, gap], x: label_noise, where: {width: [64, 256]}, columns: 2, width: 6.5}
