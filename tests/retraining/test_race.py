"""The bookkeeping of a race."""

from river_kld.retraining.race import CHAMPION, FRESH, SPRINTING, Race, Racer


def test_leads_are_over_the_new_champion_once_it_is_crowned():
    old, sprinter = Racer(None, CHAMPION, 0, 0, 0), Racer(None, SPRINTING, 2, 0, 0, lead=3.0)
    winner = Racer(None, FRESH, 1, 0, 0, lead=10.0, noise=4.0)
    (race := Race([old, sprinter])).crown(winner)
    assert race.racers == [winner, sprinter]
    assert (winner.lane, winner.lead, sprinter.lead) == (CHAMPION, 0, -7)
