"""A scheduler that runs everything twice. Try: desim run hall -s backups.py:AlwaysTwice"""

import desim


class AlwaysTwice(desim.Scheduler):
    """Each task or stage goes where it would end first, and its backup to the next best server."""

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        plan, places, backups = system.plan(tasks), [], []
        for index in range(len(tasks)):
            place = plan.soonest(index, 10)
            others = [server for server in system.servers_for(tasks, index) if server != place]
            delays_s = {server: plan.delay_s(index, server) for server in others}
            backup = min(delays_s, key=delays_s.get, default=desim.NO_BACKUP)
            plan.add(index, place)
            if others:
                plan.add(index, backup)
            places.append(place)
            backups.append(backup)
        return desim.Placement(places, backup=backups)
