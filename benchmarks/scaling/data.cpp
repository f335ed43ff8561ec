// Times files and learners at a size n and at 10 n, in CPU time on one thread, and prints a Markdown row for
// each: work, shape, n, ms at n, ms at 10 n, growth. Work that is linear grows about tenfold.
// At the larger size the caches no longer hold the model, which alone can double that.
// usage: benchmark_scaling_data [PART_OF_A_NAME [DIVISOR_OF_THE_SIZES]]

#include <cstdio>
#include <ctime>
#include <functional>

#include <sepset/io.hpp>
#include <sepset/learn.hpp>
#include <sstream>

#include "support.hpp"

namespace {

using namespace sepset;
using Network = BayesianNetwork<>;

/// The i-th variable, in an order with parents first.
struct Node {
  Index states = 2;
  std::vector<Index> parents{};
};

struct Shape {
  const char* name;
  Index n;
  std::function<std::vector<Node>(Index)> nodes;
  bool is_shuffled = false;  // Whether the variables are declared in a random order.
};

template <std::invocable<Index> NodeAt>
std::vector<Node> rooted(Index size, const NodeAt& node_at) {
  std::vector<Node> nodes(1);
  while (nodes.size() < size) nodes.push_back(node_at(to_index(nodes.size())));
  return nodes;
}

std::vector<Node> chain(Index n) {
  return rooted(n, [](Index i) { return Node{2, {i - 1}}; });
}
std::vector<Node> star(Index n) {
  return rooted(n, [](Index /*i*/) { return Node{2, {0}}; });
}
/// A chain with long arcs, where a check for cycles has far to go both ways.
std::vector<Node> tangle(Index n) {
  return rooted(n, [](Index i) { return i < 3 ? Node{2, {i - 1}} : Node{2, {i - 1, i / 2}}; });
}
std::vector<Node> thousands(Index n) {
  return rooted(n, [](Index i) { return Node{i % 2 == 0 ? 2U : 1000U, {i - 1}}; });
}
std::vector<Node> n_states(Index n) { return {{n}, {2, {0}}}; }

Network network(const Shape& shape, Index n) {
  const std::vector<Node> nodes = shape.nodes(n);
  RandomStream random{1};
  PlainVector<Index> order = random_permutation(to_index(nodes.size()), random);
  if (!shape.is_shuffled) std::sort(order.begin(), order.end());
  Network net;
  std::vector<Index> indices(nodes.size());
  for (const Index node : order) {
    std::vector<std::string> labels;
    while (labels.size() < nodes[node].states) labels.push_back(detail::text({"s", labels.size()}));
    indices[node] = net.add_variable(detail::text({"v", net.variables().size()}), labels).index();
  }
  for (Index node = 0; node < nodes.size(); ++node) {
    Scope parents;
    for (const Index parent : nodes[node].parents) parents.push_back(net.variables()[indices[parent]]);
    std::vector<double> table(entry_count(parents.extents()) * nodes[node].states);
    for (double& entry : table) entry = 0.2 + random.uniform();
    for (auto row = table.begin(); row != table.end(); row += nodes[node].states) {
      const double total = std::accumulate(row, row + nodes[node].states, 0.0);
      std::for_each(row, row + nodes[node].states, [&](double& entry) { entry /= total; });
    }
    net.set_cpt(net.variables()[indices[node]] | parents, std::move(table));
  }
  return net;
}

/// Cases of real variables on the network's graph.
Dataset real_cases(const Network& net, std::size_t rows) {
  RandomStream random{2};
  DatasetBuilder builder;
  std::vector<double> numbers(rows);
  for (const Variable<>& variable : net.variables()) {
    for (double& number : numbers) number = std::round(1e6 * random.uniform()) / 1000;
    builder.add_reals(variable.name(), numbers);
  }
  return std::move(builder).build();
}

std::string csv_text(const Dataset& cases) {
  std::ostringstream out;
  CsvWriter{out, cases}.write(cases);
  return std::move(out).str();
}

/// The works of one shape, each timed at both sizes.
class Timings {
 public:
  Timings(std::string filter, const char* shape, Index n) : filter_(std::move(filter)), shape_(shape), n_(n) {}
  Timings(const Timings&) = delete;
  Timings& operator=(const Timings&) = delete;

  [[nodiscard]] bool wants(const std::string& name) const { return name.find(filter_) != std::string::npos; }

  /// The first call under a name is at n, and the second at 10 n.
  template <std::invocable Work>
  void time(const std::string& name, const Work& work) {
    if (!wants(name)) return;
    double best = HUGE_VAL;
    for (double spent = 0, runs = 0; spent < 30 && runs < 3; ++runs) {
      const std::clock_t start = std::clock();
      static_cast<void>(work());
      const double own = 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      best = std::min(best, own);
      spent += own;
    }
    const auto [first, is_first] = at_n_.try_emplace(name, best);
    if (is_first) return;
    std::printf("| %s | %s | %u | %.2f | %.1f | %.1f |\n", name.c_str(), shape_, n_, first->second, best,
                best / first->second);
    std::fflush(stdout);
  }

 private:
  std::string filter_;
  const char* shape_;
  Index n_;
  std::map<std::string, double> at_n_;
};

void time_model_files(Timings& timings, const Network& net) {
  for (const std::string extension : {".sepset", ".bif", ".xml", ".net", ".xdsl", ".uai", ".fg", ".hpp"}) {
    const ModelFormat format = format_of("model" + extension);
    std::string text;
    const auto write = [&] {
      Losses losses;
      text = to_text(net, format, &losses);
    };
    timings.time("write " + extension, write);
    if (format == ModelFormat::cpp || !timings.wants("read " + extension)) continue;
    if (text.empty()) write();
    timings.time("read " + extension, [&] { return parse_model(text, format); });
  }
  timings.time("write .dot", [&] { return to_dot(net); });
}

/// The library does not write DSC.
void time_dsc(Timings& timings, const Network& net) {
  if (!timings.wants("read .dsc")) return;
  std::ostringstream out;
  for (const Variable<>& variable : net.variables()) {
    out << "node " << variable.name() << " { type: discrete [" << variable.cardinality() << "] = {";
    for (const std::string& label : variable.labels()) out << '"' << label << "\",";
    out << "}; }\n";
  }
  for (const Variable<>& variable : net.variables()) {
    out << "probability (" << variable.name() << " | " << net.parents(variable) << ") { default: 1";
    for (State state = 1; state < variable.cardinality(); ++state) out << ", 0";
    out << "; }\n";
  }
  const std::string text = std::move(out).str();
  timings.time("read .dsc", [&] { return parse_model(text, ModelFormat::dsc); });
}

void time_csv(Timings& timings, const Network& net, const Dataset& cases) {
  const std::string text = csv_text(cases);
  timings.time("write CSV", [&] { return csv_text(cases); });
  timings.time("read CSV, against the model", [&] {
    std::istringstream in{text};
    return CsvReader{in, net}.read();
  });
  std::string capitals = text;
  std::replace(capitals.begin(), capitals.end(), 's', 'S');
  timings.time("read CSV, in another letter case", [&] {
    std::istringstream in{capitals};
    return CsvReader{in, net}.read();
  });
  TableOptions options;
  for (const Variable<>& variable : net.variables()) {
    if (variable.cardinality() > 20) options.states[variable.name()] = variable.labels();
  }
  timings.time("read CSV, without a model", [&] {
    std::istringstream in{text};
    return read_csv(in, options);
  });
}

void time_fits(Timings& timings, const Network& net, const Dataset& cases) {
  timings.time("fit", [&] { return fit(net, cases); });
  timings.time("fit to a graph", [&] { return fit(net.graph(), cases); });
  timings.time("score_of", [&] { return score_of(net.graph(), cases); });
  Pdag pattern{net.graph().size()};
  for (Index child = 0; child < pattern.size(); ++child) {
    const std::span<const Index> parents = net.graph().parents(child);
    for (const Index parent : parents)
      parents.size() == 1 ? pattern.set_edge(parent, child) : pattern.set_arc(parent, child);
  }
  timings.time("member_of", [&] { return member_of(pattern, cases); });
  timings.time("naive Bayes", [&] { return NaiveBayes{"v0"}.learn(cases); });
}

void time_reals(Timings& timings, const Network& net, std::size_t rows) {
  const Dataset cases = real_cases(net, rows);
  const std::string csv = csv_text(cases);
  timings.time("write CSV, real", [&] { return csv_text(cases); });
  timings.time("read CSV, real", [&] {
    std::istringstream in{csv};
    return read_csv(in);
  });
  timings.time("fit, real", [&] { return fit<GaussianNetwork>(net.graph(), cases); });
  timings.time("score_of, real", [&] { return score_of(net.graph(), cases); });
  if (rows > 100) return;
  const GaussianNetwork fitted = fit<GaussianNetwork>(net.graph(), cases);
  const std::string text = to_sepset(fitted);
  timings.time("write .sepset, real", [&] { return to_sepset(fitted); });
  timings.time("read .sepset, real", [&] { return parse_sepset<GaussianNetwork>(text); });
}

void time_em(Timings& timings, const Network& net, std::size_t rows) {
  const std::string name = "EM, 2 iterations";
  if (!timings.wants(name)) return;
  const Dataset cases = benchmark::draw_cases(net, false, rows);
  timings.time(name, [&] { return fit(net, cases, K2{}, {.max_iterations = 2, .threads = 1}); });
}

/// These compare all pairs of variables, so they can be linear only in the rows.
void time_searches(Timings& timings, const Dataset& cases) {
  const SearchOptions options{.threads = 1};
  timings.time("default search", [&] { return OrderSearch{Bic{}, options}.learn(cases); });
  timings.time("hill climbing", [&] { return HillClimbing{Bic{}, options}.learn(cases); });
  timings.time("GES", [&] { return Ges{Bic{}, options}.learn(cases); });
  timings.time("PC", [&] { return PcStable{GSquared{}, options}.learn(cases); });
  timings.time("Chow-Liu", [&] { return ChowLiu{1}.learn(cases); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string filter = argc > 1 ? argv[1] : "";
  const auto divisor = static_cast<Index>(argc > 2 ? std::stoul(argv[2]) : 1);
  constexpr std::size_t few_rows = 30;
  std::printf(
      "\n| work | shape | n | ms at n | ms at 10 n | growth |\n| --- | --- | --- | --- | --- | --- |\n");
  for (const Shape& shape : {Shape{"chain", 5'000, chain},
                             {"star", 10'000, star},
                             {"shuffled chain with long arcs", 5'000, tangle, true},
                             {"chain with 1,000 states", 50, thousands},
                             {"n states", 10'000, n_states}}) {
    Timings timings{filter, shape.name, shape.n / divisor};
    for (const Index n : {shape.n / divisor, 10 * (shape.n / divisor)}) {
      const Network net = network(shape, n);
      const bool has_many_states = net.variables().state_count() > 100 * std::size_t{net.variables().size()};
      // Enough rows to meet most states.
      const std::size_t rows = has_many_states ? net.variables().cardinalities()[0] + 1000 : few_rows;
      const Dataset cases = sample(net, rows, {.threads = 1});
      time_model_files(timings, net);
      time_dsc(timings, net);
      time_csv(timings, net, cases);
      time_fits(timings, net, cases);
      if (!has_many_states) time_reals(timings, net, few_rows);
      if (!shape.is_shuffled) time_em(timings, net, 8);  // The shuffled one is too wide for inference.
    }
  }
  const Index rows = 50'000 / divisor;
  const Network net = network({"", 0, chain}, 10);
  Timings timings{filter, "n rows of a chain of 10", rows};
  for (const Index n : {rows, 10 * rows}) {
    const Dataset cases = sample(net, n, {.threads = 1});
    time_csv(timings, net, cases);
    timings.time("fit", [&] { return fit(net, cases); });
    time_reals(timings, net, n);
    time_em(timings, net, n);
    time_searches(timings, cases);
  }
}
