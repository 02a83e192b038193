# The default study asks one question: as the training sample grows, how close do the known bounds come to what
# softmax regression really does on handwritten digits? It needs no download. config/README.md describes every key.
name: default
seed: 0
delta: 0.05                     # the probability with which a bound may fail

datasets:
  digits: {source: digits, scale: unit}

models:
  minimiser: {loss: softmax, lambda: 0.01, solver: exact, curvature: true}

experiments:
  sizes:
    datasets: [digits]
    models: [minimiser]
    sampling: population        # the file is the distribution, so the true gap is known and bounds can be tested
    sweep: {n: [100, 300, 1000]}
    repeats: 50
    bounds: [anchored_gap, smoothed_gap, maurer_2016, wu_theorem_2_gap, leave_one_out_curved, stability_gap]
    complexity: []              # measure no Rademacher complexity

figures:                        # results/default/figures/main.pdf, one column of a paper wide
  main:
    experiment: sizes
    target: gap
    width: 3.25
    title: false
