"""The deep belief network, as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass

from tritbm.docstrings import borrows_parameters
from tritbm.estimators.pretrainer import Pretrainer
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.settings import WakeSleepSettings
from tritbm.learn.finetune.wakesleep import check_kinds, wake_sleep
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork


@borrows_parameters()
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
    wake_sleep_epochs : passes of wake-sleep, which then tunes a sigmoid stack as a whole.
    wake_sleep_rate : its learning rate. None gives 0.05.
    learning_rate : the length of a step along a batch's mean update: one, or one for each layer.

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
