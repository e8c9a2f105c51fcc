"""What `RBM` and `DBN` share: the settings with which RBMs learn."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.estimators.base import NetworkTransformer
from tritbm.layers import Activation
from tritbm.learn.rbm.settings import LearningRule, RBMSettings


@dataclass(eq=False, repr=False, kw_only=True)
class Pretrainer(NetworkTransformer):
    """Trains RBMs.

    Parameters
    ----------
    visible_activation : "sigmoid", "gaussian" for real-valued readings, or "identity". None gives
        "gaussian" for dense data under "relu" hidden units, and otherwise "sigmoid".
    rule : how the weights learn: "cd" (contrastive divergence), "pcd" (its persistent form) or
        "reba" (which descends the reconstruction error).
    k : the steps of the Gibbs chain for each update. None gives 1, or 3 for a yes/no table.
    epochs, n_iter : the passes over the data, under either name. None gives more for less data.
    batch_size : the samples in each update. None gives 100, or 16 for a yes/no table.
    momentum : the share of each step that carries over to the next. None gives 0.5, or 0 for a
        yes/no table.
    weight_decay : the pull of each weight towards 0. None gives 2e-5, but for a yes/no table.
    init_scale : the standard deviation of the first weights. None gives 0.01, or more for a
        yes/no table.
    sample_visible : whether the chain draws visible states, or uses their means.
    conjunctive : keep each unit of a yes/no table a sound rule. None does so for small tables.
    sparsity : the share of the time that each hidden unit should be on, if there is such a target.
    sparsity_cost : how hard the hidden biases are pulled towards that target.
    """

    n_iter: int | None = None
    rule: LearningRule = "cd"
    k: int | None = None
    momentum: float | None = None
    init_scale: float | None = None
    sample_visible: bool | None = None
    conjunctive: bool | None = None
    sparsity: float | None = None
    sparsity_cost: float = 3.0
    activation: Activation = "sigmoid"
    visible_activation: str | None = None
    hidden_activation: Activation | None = None

    _default_n_iter: ClassVar[int | None] = None

    def _settings(self, sizes: Any) -> RBMSettings:
        n_iter = None if self.n_iter == self._default_n_iter else self.n_iter
        lengths = {self.epochs, n_iter} - {None}
        if len(lengths) > 1:
            raise InputError(
                f"{parameter('n_iter', self.n_iter)} and {parameter('epochs', self.epochs)} are "
                "two names for one setting. Set one of them to None."
            )
        return RBMSettings.read_from(
            self,
            hidden=None if sizes is None else np.ravel(sizes).tolist(),
            epochs=lengths.pop() if lengths else self.n_iter,
            seed=self._seed(),
        )
