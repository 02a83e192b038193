# Certificates on real multi-label data and on OCR. The data is downloaded.
# docs/bounds/certificates.md shows the results.
name: certificates-real
seed: 0
delta: 0.05

datasets:
  bibtex: {source: bibtex, scale: unit}
  ocr: {source: ocr}

models:
  labels_holdout: &labels
    {certificate: holdout, loss: summed, base: logistic, lambda: 1.0e-5, solver: exact, tolerance: 1.0e-4}
  labels_data_prior: {<<: *labels, certificate: data_prior}
  labels_zero_prior: {<<: *labels, certificate: zero_prior}
  chains_holdout: &chains
    {certificate: holdout, loss: softmax, lambda: 0.001, step_size: 0.1, passes: 20, average: true}
  chains_data_prior: {<<: *chains, certificate: data_prior}
  chains_zero_prior: {<<: *chains, certificate: zero_prior}

experiments:
  bibtex:
    datasets: [bibtex]
    models: [labels_holdout, labels_data_prior, labels_zero_prior]
    sampling: split
    sweep: {n: [5900]}
    repeats: 3
    complexity: []
    bounds: [holdout_hamming, holdout_subset, pac_bayes_hamming, pac_bayes_subset]
  ocr:
    datasets: [ocr]
    models: [chains_holdout, chains_data_prior, chains_zero_prior]
    sampling: split
    sweep: {n: [5500]}
    repeats: 3
    complexity: []
    bounds: [holdout_sequence, holdout_tokens, pac_bayes_sequence]
