from memory.tokens import Budget


def test_no_item_gives_way_to_a_lesser_one_but_an_oversized_one_stops_nothing():
    assert Budget(10).fit([11, 6, 5, 1], int) == [6]


def test_gaps_can_be_filled():
    budget = Budget(10)
    assert budget.fit([11, 6, 5, 1], int, fill_gaps=True) == [6, 1]
    assert (budget.take(4), budget.take(3)) == (False, True)
