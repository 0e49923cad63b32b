"""Service caching: a server keeps a few services, and must load any other before it can run it.

Run it with: python examples/plugins/caching.py
"""

import desim

SETTINGS = {
    "time.slots": 100,
    "interruptions.sensitivity": 0,
    "tasks.extra.service": {"choice": [f"model-{number}" for number in range(8)]},
    "tasks.extra.load_s": "400 ms",
}


class Caching(desim.Scheduler):
    """Each task goes where it would end first. A full cache gives up its least recently used."""

    def __init__(self, capacity: int = 2, knows_the_caches: bool = True):
        self.capacity, self.knows_the_caches = capacity, knows_the_caches

    def start(self, system, rng):
        self.caches = [{} for _ in system.server_names]  # when each service is ready, oldest first

    def decide(self, tasks: desim.Tasks, system: desim.SystemView) -> desim.Placement:
        plan, places, starts_s = system.plan(tasks), [], []
        for index, service in enumerate(tasks.extra["service"]):
            loaded_s = system.now_s + tasks.extra["load_s"][index]
            delays_s = {desim.ON_DEVICE: plan.delay_s(index, desim.ON_DEVICE)}
            for server in system.servers_for(tasks, index):
                arrived_s = system.now_s + plan.fetch_s(index, server)
                wait_s = max(self.caches[server].get(service, loaded_s) - arrived_s, 0)
                delays_s[server] = plan.delay_s(index, server) + wait_s * self.knows_the_caches
            place = min(delays_s, key=delays_s.get)
            plan.add(index, place)
            places.append(place)
            starts_s.append(0 if place == desim.ON_DEVICE else self.use(place, service, loaded_s))
        return desim.Placement(places, start_s=starts_s)

    def use(self, server: int, service: str, loaded_s: float) -> float:
        """Returns when the service is ready there."""
        cache = self.caches[server]
        cache[service] = cache.pop(service, loaded_s)
        if len(cache) > self.capacity:
            del cache[next(iter(cache))]
        return cache[service]


if __name__ == "__main__":
    rivals = {"aware": Caching(), "blind": Caching(knows_the_caches=False)}
    table = desim.compare("hotspot", rivals, seeds=3, overrides=SETTINGS)
    print(table[["mean_delay_s", "on_time_ratio"]])
