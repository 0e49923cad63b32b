"""The pieces into which a delay is divided."""

PIECES = ["wait_s", "uplink_s", "wired_s", "compute_s", "return_s", "lost_s"]


class Timesheet:
    """Accounts for all the time from a task's arrival until `booked_s`."""

    def __init__(self, clock, booked_s, **spent):
        self.clock, self.booked_s = clock, booked_s
        self.spent = dict.fromkeys(PIECES, 0.0) | spent
        self.wait_ended_s = None

    def book(self, piece, until_s=None):
        until_s = self.clock.now_s if until_s is None else max(until_s, self.booked_s)
        if piece == "wait_s" and until_s > self.booked_s:
            self.wait_ended_s = until_s
        self.spent[piece] += until_s - self.booked_s
        self.booked_s = until_s

    def copy(self):
        return Timesheet(self.clock, self.booked_s, **self.spent)
