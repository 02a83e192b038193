"""Kernels that minimise Σⱼ qⱼ·ℓ(Wᵀxⱼ, yⱼ) + (λ/2)‖W‖² over a few fixed points, once for each row q of `shares`.

Each row starts from the previous one's solution. `minimisers.py` certifies the results afresh. A kernel returns roughly
how many multiplications it took, and gives up once that passes `effort`.
"""
