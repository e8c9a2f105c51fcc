"""A pre-trained network unrolled into an autoencoder, as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from tritbm.errors import InputError
from tritbm.estimators.base import NetworkTransformer
from tritbm.estimators.finetuned import Finetuned
from tritbm.learn.examples import Examples
from tritbm.samples import Floats


class Autoencoder(NetworkTransformer, Finetuned):
    """Pre-trains RBMs, mirrors them into a decoder, and fine-tunes the reconstruction.

    `transform` gives the codes. `X` is an array, a sparse matrix or a DataFrame, and needs no
    scaler. A setting of None is chosen from the data.

    Parameters
    ----------
    rbm : an `RBM` or a `DBN`, whose settings pre-train the network and which is left as it is. Or
        a network that is trained already, such as `tritbm.load(path)`. None gives `RBM()`.
    ternary : train through the codes, so that `network_` is a `TernaryNetwork`.
    trits : the trits of a weight, for all layers or for each. It implies `ternary`.
    bits, input_bits : the width of a hidden value and of an input, 1 to 8. They imply it too.
    fan_in : the most non-zero codes of a hidden unit, reached by gradual pruning. So does this.
    pull : how firmly the codes are held in place by the end of training through them.
    epochs : the passes over the data in fine-tuning.
    batch_size : the samples in each update.
    learning_rate : Adam's first rate, which falls to 0 along half a cosine.
    output_boost : the last layer learns so many times as fast as the others.
    weight_decay : the pull of each weight towards 0, as in AdamW.
    dropout : the share of hidden units that each update leaves out.
    noise : is added to each input in training, as a share of its standard deviation.
    shift, warp : move images by up to this many pixels, and bend them by up to this fraction.
    window, stride : `X` is a recording, cut into samples of `window` rows, one every `stride` rows.
    fill : put a column's usual value in place of NaN, which is otherwise an error.
    contrast : even out the lighting of images (N, H, W), over squares of this odd width.
    validation_fraction : the share of samples held out, and measured in `network_.curves`.
    checkpoint : a file from which an interrupted `fit` resumes. It is deleted on success.
    verbose : whether to show progress on stderr.
    out_of_range : whether a model with no scaling should "clip" later data, or raise an "error".
    random_state : one seed gives one model.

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
