// The peers' workload in SimGrid 3.32. Usage: simgrid_peer SLOTS < plant
//
// The plant is "servers devices", each device's home, and then for each pair of servers the number
// of nodes on the route between them, and those nodes. Each device is one actor, which is quicker
// than one for each task.
#include <simgrid/s4u.hpp>

#include <iostream>
#include <map>
#include <numeric>
#include <random>

namespace s4u = simgrid::s4u;

int main(int argc, char** argv) {
  s4u::Engine engine(&argc, argv);
  s4u::Engine::set_config("network/model:CM02");  // the plainest sharing, without TCP's effects
  s4u::Engine::set_config("network/crosstraffic:0");
  int slots = std::stoi(argv[1]), servers, devices;
  std::cin >> servers >> devices;
  std::vector<int> homes(devices);
  for (int& home : homes) std::cin >> home;

  s4u::NetZone* zone = s4u::create_full_zone("plant");
  std::vector<s4u::Host*> cells, hosts;
  for (int server = 0; server < servers; server++) {
    hosts.push_back(zone->create_host("s" + std::to_string(server), 5e9)->set_core_count(5));
    cells.push_back(zone->create_host("c" + std::to_string(server), 1e9));
  }
  std::map<std::pair<int, int>, s4u::Link*> cables;
  for (int home = 0; home < servers; home++) {
    s4u::Link* air = zone->create_link("air" + std::to_string(home), 700e6 / 8);
    for (int server = 0; server < servers; server++) {
      std::vector<s4u::LinkInRoute> route{s4u::LinkInRoute(air)};
      int nodes, from, to;
      std::cin >> nodes >> from;
      for (; --nodes; from = to) {
        std::cin >> to;
        s4u::Link*& cable = cables[{from, to}];
        if (!cable)
          cable = zone->create_link(std::to_string(from) + "-" + std::to_string(to), 150e6 / 8)
                      ->set_sharing_policy(s4u::Link::SharingPolicy::FATPIPE);
        route.emplace_back(cable);
      }
      zone->add_route(cells[home]->get_netpoint(), hosts[server]->get_netpoint(), nullptr, nullptr,
                      route, false);
    }
  }
  zone->seal();

  std::mt19937 random(0);
  std::vector<double> delays;
  for (int home : homes)
    s4u::Actor::create("device", cells[home], [&, home] {
      for (int slot = 0; slot < slots; slot++) {
        s4u::this_actor::sleep_until(slot);
        double bits = 5e6 + random() % 3000000;
        s4u::Host* host = hosts[random() % servers];
        s4u::Comm::sendto(cells[home], host, bits / 8);
        s4u::this_actor::exec_init(125 * bits)->set_host(host)->wait();
        delays.push_back(s4u::Engine::get_clock() - slot);
      }
    });
  engine.run();
  std::cout << delays.size() << " " << std::accumulate(delays.begin(), delays.end(), 0.0) / delays.size()
            << "\n";
}
