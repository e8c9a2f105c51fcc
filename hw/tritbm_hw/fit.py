from tritbm_hw.capacity import LINK, board_resources, check_fit, chip_share, least_pruning, link_resources, shortage  # noqa: F401, E501, I001
