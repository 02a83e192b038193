# Li & Liu's three questions, and their voted ensemble. Nothing is downloaded. docs/structured.md reads the results.
name: structured

datasets:
  # The hinge of the whole output's margin is least at w = 0 once many outputs have a wrong token, so little noise.
  separable: {source: chains, params: {n: 4000, length: 4, noise: 0}}
  noisy: {source: chains, params: {n: 4000, length: 4, noise: 0.03}}
  chains: {source: chains, params: {n: 2000}}
  trees: {source: trees, params: {n: 2000}}
  grids: {source: grids, params: {n: 2000}}
  digit_strings: {source: digit_strings, scale: unit, params: {n: 1500, noise: 0.3}}

models:
  hinge: {loss: hinge, penalty: l2_ball, radius: 8, step_size: 0.3, passes: 20}
  squared_hinge: {loss: squared_hinge, penalty: l2_ball, radius: 8, step_size: 0.1, passes: 20}
  additive: {loss: additive, penalty: l2_ball, radius: 2, step_size: 0.3, passes: 10}
  penalised: {loss: additive, lambda: 0.05, passes: 10}
  crf: {loss: softmax, lambda: 0.01, solver: exact}
  voted:
    loss: additive
    penalty: l2_ball
    radius: 4
    passes: 10
    vote_penalty: 0.01
    families: [{order: 0}, {order: 1}, {order: 1, window: 1}, {order: 2, window: 1}]

experiments:
  rate:  # in n: a Lipschitz loss against a smooth one
    datasets: [separable, noisy]
    models: [hinge, squared_hinge]
    sampling: population
    sweep: {n: [32, 64, 128, 256, 512, 1024]}
    repeats: 40
    complexity: []

  labels:  # log d against √d, with d = c²
    datasets: [chains]
    models: [additive]
    sampling: population
    sweep: {n: [2000], c: [2, 4, 8, 16, 32, 64, 128]}
    repeats: 5
    bounds: &rivals
      - li_liu_theorem_1_gap
      - li_liu_theorem_1_rate
      - li_liu_corollary_1_additive
      - cortes_gap
      - cortes_additive
      - cortes_additive_measured
      - cortes_complexity
      - massart_factor_graph

  factors:  # s is 2·length − 1. The weights shrink as chains lengthen, and with no ball every bound pays for their norm
    datasets: [chains]
    models: [penalised]
    sampling: population
    sweep: {n: [500], length: [2, 8, 64]}
    repeats: 3
    bounds: *rivals

  graphs:  # the excess of a CRF, for Corollary 3
    datasets: [chains, trees, grids]
    models: [crf]
    sampling: population
    sweep: {n: [30, 100, 300]}
    repeats: 5
    complexity: []

  voting:  # Corollary 2
    datasets: [digit_strings]
    models: [voted]
    sweep: {n: [30, 100, 300, 1000]}
    repeats: 5
    complexity: []
