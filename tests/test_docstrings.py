from tritbm.docstrings import borrows_parameters


def lender(width, height, depth, colour):
    """Parameters
    ----------
    width, height : in tiles,
        from 1.
    depth : the lender's.
    colour : of the tiles.
    """


def test_only_the_missing_entries_are_borrowed_in_the_signatures_order():
    @borrows_parameters(lender)
    def borrower(width, height, depth):
        """Lays tiles.

        Parameters
        ----------
        depth : its own.

        It ends here.
        """

    assert borrower.__doc__ == (
        "Lays tiles.\n\nParameters\n----------\n"
        "width, height : in tiles,\n    from 1.\ndepth : its own.\n\nIt ends here."
    )
