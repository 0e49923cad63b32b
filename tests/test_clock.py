"""What the engine assumes about each of SimPy's private names."""

import pytest
import simpy

from desim.engine.clock import OUTAGES, Clock, ProcessFailure
from desim.engine.core.agenda import Agenda


def test_now_is_the_one_place_where_simpy_keeps_the_time():
    clock = Clock(agenda := Agenda())
    agenda.now = 2.0
    clock.timeout(3)
    assert (clock.now, clock.peek()) == (2, 5)
    clock.step()
    assert agenda.now == 5


def test_the_queue_holds_time_priority_serial_and_event():
    env = simpy.Environment()
    timeout = env.timeout(4)
    assert env._queue == [(4, simpy.events.NORMAL, next(env._eid) - 1, timeout)]


def test_ok_and_value_make_an_event_that_has_happened():
    clock, woken = Clock(Agenda()), []

    def wait(event, name):
        woken.append((name, (yield event), clock.now))

    clock.process(wait(clock.at(0.3, OUTAGES), "engine"))
    clock.process(wait(clock.timeout(0.3, "value"), "user"))
    clock.run()
    assert woken == [("user", "value", 0.3), ("engine", None, 0.3)]


def test_only_a_failure_that_nothing_waits_for_ends_the_run():
    clock = Clock(Agenda())

    def catch(event):
        with pytest.raises(KeyError):
            yield event

    clock.process(catch(clock.event().fail(KeyError())))
    clock.run()
    clock.event().fail(error := KeyError())
    with pytest.raises(ProcessFailure) as failure:
        clock.step()
    assert failure.value.error is error
