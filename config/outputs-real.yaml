# The question of outputs.yaml on real data, with nested subsets of the classes up to all of them.
name: outputs-real

datasets:
  aloi: {source: aloi, scale: unit}
  delicious: {source: delicious, scale: unit}

experiments:
  aloi:
    datasets: [aloi]
    train: false
    repeats: 1
    sweep: {n: [2000], c: [20, 150, 1000]}  # a class has 108 images
    bounds: &bounds [wu_theorem_1, contraction_gaussian]
    complexity:
      - {class: loss, loss: softmax, starts: 1, steps: 4}
      - {class: loss, loss: hinge, starts: 3, steps: 10}
      - {class: loss, loss: top_k, k: 3, starts: 3, steps: 10}
      - {class: loss, loss: softmax, radius: 128, starts: 3, steps: 30, draws: 8}

  delicious:
    datasets: [delicious]
    train: false
    repeats: 1
    sweep: {n: [2000], c: [4, 64, 983]}
    bounds: *bounds
    complexity:
      - {class: loss, loss: subset, starts: 2, steps: 10}
      - {class: loss, loss: summed, starts: 1, steps: 0}  # the control, which must grow as √c
