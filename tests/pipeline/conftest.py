import pytest

from support.traces import Trace


@pytest.fixture
def ferry():
    """Makes a run in which the scout passes on the time that it found, or with `lossy` does not."""

    def make(lossy=False, **options):
        trace = Trace(**options)
        with trace.agent("lead", "What time does vehicle check-in close for the morning ferry?") as lead:
            with lead.delegate(
                "scout", "Find the time that vehicle check-in closes for the morning ferry."
            ) as scout:
                scout.tool(
                    "timetable", {}, "Morning ferry. Vehicle check-in closes at 08:55. There is a cafe."
                )
                scout.say("Vehicles must check in early." if lossy else "Vehicle check-in closes at 08:55.")
            lead.say("Arrive early." if lossy else "Vehicle check-in closes at 08:55.")
        return trace

    return make
