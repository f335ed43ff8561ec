// How the time of building and reasoning about models grows.

#include <sepset/graph.hpp>
#include <sepset/infer/intervention.hpp>
#include <sepset/plan.hpp>

#include "shapes.hpp"

int main(int count, char** arguments) {
  using namespace sepset;
  using benchmark::Subject, benchmark::use;
  const benchmark::GrowthTable table{count, arguments, false};

  table.add("build the network", [](const Subject& s) { use(build(s.shape, s.size())); });
  table.add("observe all by name", [](const Subject& s) {
    Evidence evidence{s.net};
    for (const Variable<>& variable : s.net.variables()) evidence.observe(variable.name(), "1");
    use(s.net.log_probability(evidence));
  });
  table.add("likelihoods on all", [](const Subject& s) {
    Evidence evidence{s.net};
    const std::vector<double> weights(s.shape.states, 0.5);
    for (const Variable<>& variable : s.net.variables()) evidence.observe_likelihood(variable, weights);
    for (const Variable<>& variable : s.net.variables()) evidence.forget(variable);
  });
  table.add("ten forward samples", [](const Subject& s) { use(sample(s.net, 10)); });
  table.add("`intervene`", [](const Subject& s) { use(intervene(s.net, s.last().is(0))); });
  table.add("to a field, and its graph", [](const Subject& s) { use(to_markov_random_field(s.net).graph()); });
  table.add("to a factor graph, and its graph", [](const Subject& s) { use(to_factor_graph(s.net).graph()); });
  table.add("`markov_blanket`", [](const Subject& s) { use(s.net.markov_blanket(s.first())); });
  table.add("`separated`", [](const Subject& s) {
    Scope given;
    for (Index i = 4; i + 2 < s.size(); i += 5) given.push_back(s.net.variables()[i]);
    use(separated(s.net, {s.first()}, {s.last()}, given));
  });
  table.add("`active_path`", [](const Subject& s) { use(active_path(s.net, {s.first()}, {s.last()})); });
  table.add("`minimal_separator`",
            [](const Subject& s) { use(minimal_separator(s.net, {s.first()}, {s.last()})); });
  table.add("`backdoor_set`", [](const Subject& s) { use(backdoor_set(s.net, {s.first()}, {s.last()})); });
  table.add("`cpdag`", [](const Subject& s) { use(cpdag(s.net.graph())); });
  table.add("`consistent_extension`",
            [](const Subject& s) { use(consistent_extension(cpdag(s.net.graph()))); });
  table.add("`markov_equivalent`",
            [](const Subject& s) { use(markov_equivalent(s.net.graph(), s.net.graph())); });
  table.add("`structural_hamming_distance`",
            [](const Subject& s) { use(structural_hamming_distance(cpdag(s.net.graph()), s.net.graph())); });
  table.add("`chain_components`", [](const Subject& s) { use(chain_components(cpdag(s.net.graph()))); });
  table.add("`is_chordal`", [](const Subject& s) { use(is_chordal(moral_graph(s.net.graph()))); });
  table.add("`maximal_cliques`", [](const Subject& s) { use(maximal_cliques(moral_graph(s.net.graph()))); });
  table.add("`triangulate`", [](const Subject& s) { use(triangulate(moral_graph(s.net.graph()))); });
  table.add("`treewidth_bounds`", [](const Subject& s) { use(treewidth_bounds(moral_graph(s.net.graph()))); });
}
