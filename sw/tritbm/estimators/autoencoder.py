"""A pre-trained network unrolled into an autoencoder, as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError
from tritbm.estimators.base import NetworkTransformer
from tritbm.estimators.finetuned import Finetuned
from tritbm.learn.examples import Examples
from tritbm.samples import Floats


@borrows_parameters()
class Autoencoder(NetworkTransformer, Finetuned):
    """Pre-trains RBMs, mirrors them into a decoder, and fine-tunes the reconstruction.

    `transform` gives the codes. `X` is an array, a sparse matrix or a DataFrame, and needs no
    scaler. A setting of None is chosen from the data.

    Parameters
    ----------
    rbm : an `RBM` or a `DBN`, whose settings pre-train the network and which is left as it is. Or
        a network that is trained already, such as `tritbm.load(path)`. None gives `RBM()`.

    Attributes
    ----------
    network_ : the frozen network, with its decoder and its training curves.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from tritbm import DBN
    >>> stack = DBN((32, 2), hidden_activation="identity", epochs=2)
    >>> Autoencoder(stack, epochs=2, verbose=False).fit_transform(load_digits().data / 16).shape
    (1797, 2)
    """

    def inverse_transform(self, X: Any) -> Floats:
        """Codes (N, J) back to inputs (N, I), on the scale of 0 to 1."""
        network = self._network
        values: Floats = check_array(X, dtype=np.float64)
        if values.shape[1] != network.outputs:
            raise InputError(
                f"the codes have {values.shape[1]:,} values a sample, but the decoder takes "
                f"{network.outputs:,}. Pass what `transform` gives."
            )
        for layer in network.decoder:
            values = layer.forward(values)
        return values

    def _chooses_network(self, data: Examples) -> bool:
        return False
