"""The flags that `fit` and `finetune` share."""

from argparse import _ActionsContainer

from tritbm_cli.arguments import non_negative_float, non_negative_int, positive_int, several


def add_width_options(group: _ActionsContainer) -> None:
    add = group.add_argument
    add(
        "--trits",
        type=several(positive_int),
        metavar="N[,N…]",
        help="the ternary digits of a weight, 1 to 6; or a number for each layer",
    )
    add("--bits", type=positive_int, metavar="N", help="the bits of a hidden value, 1 to 8")
    add(
        "--input-bits",
        type=positive_int,
        metavar="N",
        help="how many top bits of each input byte are read, 1 to 8",
    )
    add("--fan-in", type=positive_int, metavar="N", help="the most non-zero codes of a hidden unit")


def add_distortion_options(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--shift", type=non_negative_int, metavar="PIXELS", help="move images at random")
    add(
        "--warp",
        type=non_negative_float,
        metavar="X",
        help="rotate and stretch images by up to this fraction; try 0.1",
    )


def add_class_weight(group: _ActionsContainer) -> None:
    group.add_argument(
        "--class-weight", choices=["balanced"], help="a rare class counts as much as a common one"
    )
