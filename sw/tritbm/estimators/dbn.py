"""The deep belief network, as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass

from tritbm.estimators.pretrainer import Pretrainer
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.settings import WakeSleepSettings
from tritbm.learn.finetune.wakesleep import check_kinds, wake_sleep
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork


@dataclass(eq=False, repr=False)
class DBN(Pretrainer):
    """A stack of RBMs, each trained on the features of the one below.

    `X` is (N, I), (N, H, W), a sparse matrix or a DataFrame. `uint8` stands for 0…255, `bool` for
    off and on, and numbers within 0…1 for themselves. Any others get a fitted scaling, which the
    model keeps, so no scaler is needed. A setting of None is chosen from the data.

    Parameters
    ----------
    n_components : the units of each layer, from the bottom up.
    activation : the hidden units of every layer: "sigmoid", "relu" or "tanh".
    hidden_activation : those of the top layer, where they differ. "identity" gives an
        autoencoder's linear bottleneck.
    visible_activation : "sigmoid", "gaussian" for real-valued readings, or "identity". None gives
        "gaussian" for dense data under "relu" hidden units, and otherwise "sigmoid".
    wake_sleep_epochs : passes of wake-sleep, which then tunes a sigmoid stack as a whole.
    wake_sleep_rate : its learning rate. None gives 0.05.
    rule : how the weights learn: "cd" (contrastive divergence), "pcd" (its persistent form) or
        "reba" (which descends the reconstruction error).
    k : the steps of the Gibbs chain for each update. None gives 1, or 3 for a yes/no table.
    epochs, n_iter : the passes over the data, under either name. None gives more for less data.
    batch_size : the samples in each update. None gives 100, or 16 for a yes/no table.
    learning_rate : the length of a step along a batch's mean update: one, or one for each layer.
    momentum : the share of each step that carries over to the next. None gives 0.5, or 0 for a
        yes/no table.
    weight_decay : the pull of each weight towards 0. None gives 2e-5, but for a yes/no table.
    init_scale : the standard deviation of the first weights. None gives 0.01, or more for a
        yes/no table.
    sample_visible : whether the chain draws visible states, or uses their means.
    conjunctive : keep each unit of a yes/no table a sound rule. None does so for small tables.
    sparsity : the share of the time that each hidden unit should be on, if there is such a target.
    sparsity_cost : how hard the hidden biases are pulled towards that target.
    window : `X` is a recording with a row for each moment, and a sample is this many rows.
    stride : the rows from one window's start to the next one's. None gives 1.
    fill : give a missing cell its column's typical value, rather than refuse it.
    contrast : even out the lighting of images (N, H, W), over squares of this odd width.
    validation_fraction : the share of samples held out, and measured in `network_.curves`.
    checkpoint : a file from which an interrupted `fit` resumes. It is deleted on success.
    verbose : whether to show progress on stderr.
    out_of_range : whether a model with no scaling should "clip" later data, or raise an "error".
    random_state : one seed gives one model.

    Attributes
    ----------
    network_ : FloatNetwork
        The frozen layers, with the encoding of the inputs and the training curves.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` was a DataFrame with named columns.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images = load_digits().data / 16
    >>> DBN((32, 8), epochs=2, verbose=False).fit_transform(images).shape
    (1797, 8)
    """

    n_components: tuple[int, ...] = (500, 500)
    _: KW_ONLY
    wake_sleep_epochs: int = 0
    wake_sleep_rate: float | None = None

    def _train(self, data: Examples, run: Run) -> FloatNetwork:
        settings = WakeSleepSettings.read_from(
            self,
            epochs=self.wake_sleep_epochs,
            learning_rate=self.wake_sleep_rate,
            seed=self._seed(),
        )
        pretraining = self._settings(self.n_components)
        if settings.epochs:
            check_kinds(pretraining.hidden_kinds, pretraining.sides(0, dense=False)[0].standardised)
        stack = pretrain(data, pretraining, run)
        return wake_sleep(stack, data, settings, run) if settings.epochs else stack
