import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import tritbm
from support.models import random_network, random_rbms, random_samples
from support.tables import table_model
from tritbm import plots
from tritbm.encoding import ImageSize, InputFormat
from tritbm.layers import Convolution, FloatLayer, LabelUnits, TernaryLayer
from tritbm.network import FloatNetwork, TernaryNetwork


@pytest.fixture
def ax():
    return Figure().subplots()


def image_model(units, width, height):
    layer = FloatLayer(np.array(units, float).T, np.zeros(len(units)))
    return FloatNetwork([layer], input_format=InputFormat(image_size=ImageSize(width, height)))


def pixels(ax):
    """The image, with 9 for the gaps between its tiles."""
    return ax.images[0].get_array().filled(9).tolist()


def test_filters_are_laid_out_row_by_row_each_at_full_contrast(ax):
    model = image_model([[2, 0, -2, 1, 0, 0], [0, 0, 0, 0, 0, -8]], width=3, height=2)
    assert plots.plot_filters(model, ax, units=[1, 0]) is ax
    assert pixels(ax) == [[0, 0, 0, 9, 1, 0, -1], [0, 0, -1, 9, 0.5, 0, 0]]


def test_a_class_is_drawn_as_its_strongest_positive_units_in_white_black_and_grey(ax):
    labels = LabelUnits([[2, -9, 8], [-3, 3, -3]], [0, 0])
    model = image_model([[1, 0], [-4, 1], [3, -3]], width=2, height=1)
    assert plots.plot_rules(replace(model, classes="ab", label_units=labels), ax, count=2) is ax
    assert pixels(ax) == [[1, -1, 9, 9, 9], [9] * 5, [-1, 0, 9, 9, 9]]
    greys = ax.images[0].to_rgba(np.array([1, -1, 0]))[:, 0]
    assert greys == pytest.approx([1, 0, 0.5], abs=0.01)


@pytest.mark.parametrize("already", [False, True])
def test_the_pruning_cut_follows_the_last_unit_that_is_kept(ax, already):
    model = table_model("a", [[1], [5], [2], [4], [3]])
    model = tritbm.compress(model, prune=0.4) if already else model
    assert plots.plot_scores(model, ax, prune=0 if already else 0.4) is ax
    assert ax.patches[-1].get_data().values.tolist() == [5, 4, 3]
    assert (ax.lines[0].get_xdata()[0], ax.get_xlim()) == (3, (0, 5))


def test_memory_shows_the_papers_bits(ax):
    assert plots.plot_memory(random_network(784, 500), ax) is ax
    assert [bar.get_width() for bar in ax.patches] == [25_088_000, 12_544_000, 800_000]
    assert [text.get_text() for text in ax.texts] == ["3.14 MB", "1.57 MB", "100.0 kB"]


def test_feature_error_compares_each_kept_unit_with_its_own_original(ax):
    # Unit 1 is kept, and its weights (3, 1) become (3, 0).
    model = table_model("ab", [[0.1, 0.1], [3, 1]], biases=[0, 0])
    plots.plot_feature_error(model, tritbm.compress(model, prune=0.5), [[False, True]], ax)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(1 / (1 + np.exp(-1)) - 0.5)


def test_curves_of_one_stage_are_drawn_from_epoch_1(ax):
    curves = {"a: training error": [3, 2], "a: validation error": [4, 3], "b: training error": [1]}
    assert plots.plot_curves(replace(random_rbms(3, 2), curves=curves), ax, stage="a") is ax
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 3], [2, 2]], [[1, 4], [2, 3]]]


def copier(classes=None):
    return FloatNetwork([FloatLayer(np.eye(2), np.zeros(2), "identity")], classes=classes)


def test_confusion_has_a_row_for_each_label_and_one_for_strangers(ax):
    samples = [[1, 0], [1, 0], [0, 1], [1, 0]]
    assert plots.plot_confusion(copier("ab"), samples, list("abbc"), ax) is ax
    assert pixels(ax) == [[1, 0], [1, 1], [1, 0]]
    assert ax.get_title() == "50.00% of 4 right"


def test_codes_lie_where_the_model_puts_them(ax):
    assert plots.plot_codes(copier(), [[1, 0], [0.2, 1]], ["p", "q"], ax) is ax
    assert ax.collections[0].get_offsets().tolist() == [[1, 0], [0.2, 1]]


def test_the_code_of_a_sample_with_no_label_is_grey_and_in_no_legend(ax):
    plots.plot_codes(copier(), [[1, 0], [0, 1], [1, 1]], ["p", None, "q"], ax)
    greys = np.ptp(ax.collections[0].get_facecolors()[:, :3], axis=1) == 0
    assert greys.tolist() == [False, True, False]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["p", "q"]


def test_anomaly_scores_show_the_threshold_and_every_sample(ax):
    plots.plot_anomaly_scores(random_network(6, 3, 6, head="score"), random_samples(30, 6), ax)
    assert ax.lines[0].get_xdata()[0] == 96_000
    assert sum(bar.get_height() for bar in ax.patches) == 30


@pytest.mark.parametrize(
    "draw",
    [
        lambda names, ax: plots.plot_filters(table_model(names, [[1, 1]]), ax),
        lambda names, ax: plots.plot_confusion(copier(names), np.eye(2), names, ax),
        lambda names, ax: plots.plot_codes(copier(), np.eye(2), names, ax),
    ],
)
def test_a_name_is_neither_a_formula_nor_hidden(ax, draw):
    draw([r"$\nosuch$", "_x"], ax)
    ax.figure.savefig(io.BytesIO(), format="png")
    shown = ax.get_legend().get_texts() if ax.get_legend() else ax.get_yticklabels()
    assert [text.get_text() for text in shown] == [r'"$\\nosuch$"', "_x"]
    assert not any(text.get_parse_math() for text in shown)


def test_without_axes_a_plot_makes_its_own():
    from matplotlib import pyplot

    ax = plots.plot_scores(random_rbms(4, 3))
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (plots.plot_rules, "joint=True"),
        (plots.plot_curves, "no stage"),
        (plots.plot_memory, "ternary"),
        (lambda model: plots.plot_codes(model, np.eye(4)), "2 outputs"),
        (lambda model: plots.plot_confusion(model, np.eye(4), range(4)), "classes"),
        (lambda model: plots.plot_reconstructions(model, np.eye(4)), "images"),
    ],
)
def test_a_plot_that_does_not_apply_says_why(draw, message):
    with pytest.raises(tritbm.InputError, match=message):
        draw(random_rbms(4, 3))


def test_predictions_are_drawn_against_their_labels():
    layer = FloatLayer([[4.0]], [1.0], "identity")
    regressor = tritbm.FloatNetwork([layer], targets=["wear"])
    ax = plots.plot_predictions(regressor, [[0.0], [1.0]], [2, 4])
    assert ax.collections[0].get_offsets().tolist() == [[2, 1], [4, 5]]
    assert ax.get_title() == "R² 0.0000 on 2 samples"


def test_a_kernel_is_drawn_in_colour_or_with_a_row_for_each_channel():
    def drawn_kernel(shape, kernel, codes):
        layer = TernaryLayer(np.c_[codes], [1.0], [0.0], geometry=Convolution(shape, kernel))
        return plots.plot_filters(TernaryNetwork([layer])).images[0].get_array().tolist()

    along_time = drawn_kernel((1, 9, 2), (1, 3), [1, 0, 1, -1, 0, -1])
    assert along_time == [[1, 1, 0], [0, -1, -1]]
    red_over_blue = drawn_kernel((4, 4, 3), (2, 1), [1, -1, -1, -1, -1, 1])
    assert red_over_blue == [[[1, 0, 0, 1]], [[0, 0, 1, 1]]]
