// How the exact engines' time grows.

#include <sepset/infer.hpp>

#include "shapes.hpp"

int main(int count, char** arguments) {
  using benchmark::Subject, benchmark::use;
  using Tree = sepset::JunctionTree<benchmark::Network>;
  const benchmark::GrowthTable table{count, arguments, true};
  const auto on_tree = [&](const char* name, const std::function<void(const Tree&, const Subject&)>& work) {
    table.add_prepared(name, [&](const Subject& s) { return [&, tree = Tree{s.net}] { work(tree, s); }; });
  };

  table.add("build a `JunctionTree`", [](const Subject& s) { use(Tree{s.net}); });
  on_tree("its first marginals", [](const Tree& tree, const Subject& s) { use(tree.infer(s.evidence)); });
  table.add_prepared("marginals on a kept plan", [](const Subject& s) {
    const Tree tree{s.net};
    const auto workspace = std::make_shared<Tree::Workspace>();
    tree.infer(s.evidence, *workspace);
    return [&s, tree, workspace] { tree.infer(s.evidence, *workspace); };
  });
  table.add("`VariableElimination`, one target", [](const Subject& s) {
    use(sepset::VariableElimination{s.net}.infer(s.evidence, {.targets = {s.first()}}));
  });
  table.add("with `MinFill`", [](const Subject& s) {
    use(sepset::VariableElimination{s.net, {}, sepset::MinFill{}}.infer(s.evidence));
  });
  on_tree("half as targets", [](const Tree& tree, const Subject& s) {
    sepset::Query query;
    for (sepset::Index i = 0; i < s.size(); i += 2) query.targets.push_back(s.net.variables()[i]);
    use(tree.infer(s.evidence, query));
  });
  on_tree("`mpe`", [](const Tree& tree, const Subject& s) { use(tree.mpe(s.evidence)); });
  on_tree("ten best", [](const Tree& tree, const Subject& s) { use(tree.k_best(10, s.evidence)); });
  on_tree("`joint` of the ends", [](const Tree& tree, const Subject& s) {
    use(tree.joint({s.first(), s.last()}, s.evidence));
  });
  on_tree("`marginal_map` of them", [](const Tree& tree, const Subject& s) {
    use(tree.marginal_map({s.first(), s.last()}, s.evidence));
  });
  on_tree("`sensitivity`",
          [](const Tree& tree, const Subject& s) { use(tree.sensitivity(s.first().is(0), s.evidence)); });
  on_tree("ten posterior samples",
          [](const Tree& tree, const Subject& s) { use(tree.sample(s.evidence, 10)); });
  on_tree("a batch of 16 cases", [](const Tree& tree, const Subject& s) {
    sepset::Dataset cases = sepset::sample(s.net, 16);
    for (sepset::Index i = 0; i < s.size(); ++i) {
      for (std::size_t row = 0; row < 16; ++row) {
        if ((i + row) % 5 != 0) cases.edit_column(i).set(row, sepset::unobserved);
      }
    }
    use(tree.infer(cases));
  });
  on_tree("`cliques`", [](const Tree& tree, const Subject&) { use(tree.cliques()); });
  on_tree("`most_informative`",
          [](const Tree& tree, const Subject& s) { use(most_informative(tree, {s.first()}, s.evidence)); });
  table.add("`entropy`", [](const Subject& s) { use(entropy(s.net, s.evidence)); });
  table.add("`kl_divergence`", [](const Subject& s) { use(kl_divergence(s.net, s.net)); });
  table.add("`to_bayesian_network`",
            [](const Subject& s) { use(to_bayesian_network(to_factor_graph(s.net))); });
}
