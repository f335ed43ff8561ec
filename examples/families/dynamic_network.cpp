// Tracks the rain from whether someone carries an umbrella.

#include <iostream>
#include <sepset/family/dynamic_filter.hpp>

int main() {
  sepset::BayesianNetwork day;
  const auto rain = day.add_variable<bool>("rain");
  const auto umbrella = day.add_variable<bool>("umbrella");
  day.set_cpt(rain, {0.5, 0.5});
  day.set_cpt(umbrella | rain, {{0.8, 0.2}, {0.1, 0.9}});

  sepset::DynamicBayesianNetwork days{day};
  days.set_transition(rain | days.previous(rain), {{0.7, 0.3}, {0.3, 0.7}});

  sepset::DynamicFilter filter{days};
  std::cout.precision(3);
  for (const bool is_carried : {true, true, false}) {
    filter.step({umbrella.is(is_carried)});
    std::cout << "day " << filter.steps() << ": rain " << filter.marginal(rain)[true] << '\n';
  }
  return 0;
}
