// A conditional linear Gaussian network: is a thermometer stuck, and how warm is the room?

#include <iostream>
#include <sepset/infer/gaussian_exact.hpp>

int main() {
  sepset::HybridNetwork net;
  auto stuck = net.add_variable<bool>("stuck");
  auto room = net.add_variable<double>("room");
  auto wall = net.add_variable<double>("wall");
  auto desk = net.add_variable<double>("desk");
  net.set_cpt(stuck, {0.99, 0.01});
  net.set_cpd(room, {.intercept = 20, .variance = 9});
  net.set_cpd(desk | room, {.weights = 1, .variance = 1});
  net.set_cpds(wall | (stuck, room),
               {{.weights = 1, .variance = 0.25}, {.intercept = 20, .weights = 0, .variance = 25}});

  std::cout << sepset::JunctionTree{net}.infer({wall.is(19), desk.is(23)}, {.targets = {stuck, room}});
  return 0;
}
