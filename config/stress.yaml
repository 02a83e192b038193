# The stress study: small populations on which bounds come close to tight, so that a wrong one can be caught.
# It needs no download. docs/audit.md reports what it finds.
name: stress
seed: 0
delta: 0.05
precision: float64

datasets:
  noisy: {source: noisy_labels, params: {n: 400, c: 2, noise: 0.9}}
  rare: {source: rare_classes, params: {n: 400, c: 20}}
  orthogonal: {source: orthogonal_inputs, params: {n: 128, c: 2}}
  coins: {source: random_label_sets, params: {n: 400, c: 2, inputs: constant, probability: 0.8}}
  chains: {source: chains, params: {n: 100, length: 2, c: 2, d: 2, noise: 0.6}}

models:
  hinge: {loss: hinge, lambda: 1, solver: exact}
  softmax: {loss: softmax, lambda: 0.3, solver: exact, curvature: true}
  sgd: {loss: softmax, lambda: 1, step: theory, decompose: true}
  group_norm: {loss: softmax, penalty: l2p, p: 1.5, lambda: 1, solver: exact}
  subset: {loss: subset, lambda: 1, solver: exact}
  ball: {loss: softmax, constraint: frobenius, radius: 1}
  crf: {loss: softmax, lambda: 1, passes: 5}
  exact_crf: {loss: softmax, lambda: 1, solver: exact}
  vote: {loss: hinge, lambda: 1, passes: 5, families: [{order: 0}, {order: 1}]}
  holdout: {certificate: holdout, lambda: 0.1}
  pac_bayes: {certificate: data_prior, lambda: 0.1}
  set_holdout: {certificate: holdout, loss: subset, lambda: 0.1}
  set_pac_bayes: {certificate: data_prior, loss: subset, lambda: 0.1}
  chain_pac_bayes: {certificate: data_prior, lambda: 0.1, draws: 100}

experiments:
  minimisers:
    datasets: [noisy, orthogonal]
    models: [hinge, softmax]
    sampling: population
    sweep: {n: [4, 16, 64]}
    repeats: 100
    complexity: []
  rare_classes:
    datasets: [rare]
    models: [softmax, group_norm, ball, holdout]
    sampling: population
    sweep: {n: [64]}
    repeats: 100
    complexity: []
  anchors:  # these two train again, so they run only where they are listed
    datasets: [rare, orthogonal]
    models: [hinge, softmax]
    sampling: population
    sweep: {n: [128]}
    repeats: 40
    complexity: []
    bounds: [anchored_gap, anchored_excess, linearised_gap, smoothed_gap]
  labels:
    datasets: [coins]
    models: [subset, set_holdout, set_pac_bayes]
    sampling: population
    sweep: {n: [32]}
    repeats: 60
    complexity: [{class: doubly_indexed, precision: 0.1, samples: 60}]
  measured:
    datasets: [orthogonal]
    models: [sgd]
    sampling: population
    sweep: {n: [16], passes: [1, 20]}
    repeats: 40
    complexity:
      - {class: doubly_indexed, samples: 40}
      - {class: doubly_indexed, norm: l2p, p: 1.5, samples: 40}
      - {class: labelled, samples: 40}
      - {class: extended, samples: 40}
      - {class: loss, radius: 1, draws: 8, starts: 1, steps: 5, samples: 40}
      - {class: local, levels: [100], draws: 8, starts: 1, steps: 5, samples: 40}
  pac_bayes:
    datasets: [noisy]
    models: [pac_bayes]
    sampling: population
    sweep: {n: [100]}
    repeats: 60
    complexity: []
  structured:
    datasets: [chains]
    models: [crf, exact_crf, vote, holdout, chain_pac_bayes]
    sampling: population
    sweep: {n: [16]}
    repeats: 40
    complexity: [{class: factor_graph, norm: lp, p: 1, draws: 64, samples: 40}]
