# How far above the observation are the bounds? docs/bounds/tightness.md reads the results.
# It downloads ALOI, OCR and CoNLL-2000.
name: tightness
seed: 0
delta: 0.05

datasets:
  aloi: {source: aloi, scale: unit}
  digits: {source: digits, scale: unit}
  digit_sets: {source: digit_sets, scale: unit}
  ocr: {source: ocr, scale: unit}
  conll2000: {source: conll2000, scale: unit, min_count: 20}

models:
  minimiser: {loss: softmax, lambda: 0.01, solver: exact}
  curved: {loss: softmax, lambda: 0.01, solver: exact, curvature: true}
  accurate: {loss: softmax, lambda: 0.0001, solver: exact, curvature: true}
  sgd: {loss: softmax, lambda: 0.01, step: paper, passes: 5}
  hinge: {loss: hinge, lambda: 0.01, solver: exact}
  ranking: {loss: ranking, base: logistic, lambda: 0.01, solver: exact}
  crf: {loss: softmax, lambda: 0.003, solver: exact}

experiments:
  aloi:
    datasets: [aloi]
    models: [minimiser, sgd]
    sampling: population
    sweep: {n: [5000]}
    repeats: 10
    complexity: []
    bounds: &bounds
      - linearised_gap
      - anchored_gap
      - smoothed_gap
      - maurer_2016
      - lei_2015
      - lei_2019
      - stability_gap_markov
      - stability_gap_mcdiarmid
      - wu_theorem_2_gap
      - wu_theorem_2_gap_contraction
      - leave_one_out
      - leave_one_out_curved
      - stability_gap
      - stability_sgd_gap
      - anchored_excess
      - stability_excess_markov
      - wu_theorem_2_uniform
      - wu_theorem_2_uniform_contraction
      - stability_excess
      - stability_sgd_excess
  digits:
    datasets: [digits]
    models: [curved, sgd, accurate, hinge]
    sampling: population
    sweep: {n: [1000]}
    repeats: 40
    complexity: []
    bounds: *bounds
  digit_sets:
    datasets: [digit_sets]
    models: [ranking]
    sampling: population
    sweep: {n: [1000]}
    repeats: 40
    complexity: []
    bounds: *bounds
  ocr:
    datasets: [ocr]
    models: [crf]
    sampling: population
    sweep: {n: [5500]}
    repeats: 3
    complexity: []
    bounds: &chains
      - leave_one_out_crf_hamming
      - leave_one_out_crf_risk
      - li_liu_corollary_1_additive
      - cortes_additive
  conll2000:
    datasets: [conll2000]
    models: [crf]
    sampling: population
    sweep: {n: [4000], lambda: [0.01]}
    repeats: 3
    complexity: []
    bounds: *chains
