# Certificates on test error beside hold-out, and the leave-one-out bounds on the gap. Nothing is downloaded.
# docs/bounds/certificates.md and docs/bounds/leave-one-out.md show the results.
name: certificates
seed: 0
delta: 0.05

datasets:
  digits: {source: digits, scale: unit}
  easy_classes: {source: synthetic_multiclass, params: {n: 4000, c: 5, d: 10, noise: 0.05}}
  easy_labels: {source: synthetic_multilabel, params: {n: 4000, c: 6, d: 10, relevant: 2}}
  easy_chains: {source: chains, params: {n: 4000, length: 4, c: 3, d: 6, noise: 0.02}}

models:
  holdout: {certificate: holdout, lambda: 1.0e-5, solver: exact}
  data_prior: {certificate: data_prior, lambda: 1.0e-5, solver: exact}
  zero_prior: {certificate: zero_prior, lambda: 1.0e-5, solver: exact}
  labels_holdout: {certificate: holdout, loss: summed, base: logistic, lambda: 1.0e-4, solver: exact}
  labels_data_prior: {certificate: data_prior, loss: summed, base: logistic, lambda: 1.0e-4, solver: exact}
  labels_zero_prior: {certificate: zero_prior, loss: summed, base: logistic, lambda: 1.0e-4, solver: exact}
  chains_holdout: {certificate: holdout, lambda: 0.001, solver: exact}
  chains_data_prior: {certificate: data_prior, lambda: 0.001, solver: exact}
  chains_zero_prior: {certificate: zero_prior, lambda: 0.001, solver: exact}
  minimiser: {loss: softmax, lambda: 0.01, solver: exact, curvature: true}

experiments:
  digits:
    datasets: [digits]
    models: [holdout, data_prior, zero_prior]
    sampling: split
    sweep: {n: [1200]}
    repeats: 20
    complexity: []
    bounds: [holdout, pac_bayes, maurer_2016_margin, mcallester_margin_multiclass]
  classes:
    datasets: [easy_classes]
    models: [holdout, data_prior, zero_prior]
    sampling: population
    sweep: {n: [2000]}
    repeats: 10
    complexity: []
    bounds: [holdout, pac_bayes]
  labels:
    datasets: [easy_labels]
    models: [labels_holdout, labels_data_prior, labels_zero_prior]
    sampling: population
    sweep: {n: [2000]}
    repeats: 10
    complexity: []
    bounds: [holdout_hamming, holdout_subset, pac_bayes_hamming, pac_bayes_subset]
  chains:
    datasets: [easy_chains]
    models: [chains_holdout, chains_data_prior, chains_zero_prior]
    sampling: population
    sweep: {n: [2000]}
    repeats: 5
    complexity: []
    bounds: [holdout_sequence, holdout_tokens, pac_bayes_sequence]
  leave_one_out:
    datasets: [digits]
    models: [minimiser]
    sampling: population
    sweep: {n: [100, 300, 1000]}
    repeats: 150
    complexity: []
    bounds: [leave_one_out, leave_one_out_curved, leave_one_out_estimate, stability_gap]
