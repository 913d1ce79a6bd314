"""Each field's textbook decoders, for comparison with our models.

A builder gives an unfitted scikit-learn classifier of trials × channels × samples, or None where it cannot apply.
"""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from eidbench.classical import evoked, flicker, joined, rhythms
from eidbench.classical.steps import Task

__all__ = ["DECODERS", "Task"]

DECODERS: dict[str, Callable[[Task], BaseEstimator | None]] = {
    "shrinkage LDA": evoked.binned_lda,
    "xDAWN and LDA": evoked.xdawn_lda,
    "xDAWN tangent space": evoked.xdawn_tangent,
    "CSP and LDA": rhythms.csp_lda,
    "8–30 Hz tangent space": rhythms.motor_tangent,
    "filter-bank tangent space": rhythms.bank_tangent,
    "55–95 Hz tangent space": rhythms.gamma_tangent,
    "evoked and gamma features": joined.evoked_and_gamma,
    "ensemble TRCA": flicker.trca,
    "filter-bank ensemble TRCA": flicker.bank_trca,
    "filter-bank TDCA": flicker.bank_tdca,
    "filter-bank CCA and LDA": flicker.bank_cca,
}
