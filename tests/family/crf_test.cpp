#include <cstdlib>
#include <fstream>
#include <sepset/family/crf_training.hpp>
#include <sepset/io/sepset_crf.hpp>
#include <set>

#include "support/files.hpp"
#include "support/sequences.hpp"

using namespace sepset;
using testing::largest_gap;
using testing::Near;
using testing::near_log;

namespace {

using TagList = std::vector<std::string>;

/// The examples from which CRFsuite's losses were recorded.
std::vector<LabelledSequence> toy_tagging() {
  std::vector<LabelledSequence> all(12);
  for (unsigned s = 0; s < 12; ++s) {
    for (unsigned i = 0; i <= s % 5; ++i) {
      const unsigned word = (s * 3 + i * i) % 7;
      all[s].features.push_back({detail::text({"w", word}), {"size", (s + i) % 4 * 0.5 - 0.25}});
      all[s].labels.emplace_back(1, "ABC"[(word + (s % 4 == 0 ? 1 : 0)) % 3]);
    }
  }
  return all;
}

LabelledGraph tagging_as_graph(const LabelledSequence& example, const TagList& labels) {
  CrfGraph graph;
  for (Index t = 0; t < example.labels.size(); ++t) {
    const Variable<> tag = graph.add_variable(detail::text({"tag", t}), labels);
    graph.add_factor({tag}, example.features[t]);
    if (t > 0) graph.add_factor({graph.variables()[t - 1], tag}, {"transition"});
  }
  Evidence tags{graph};
  for (Index t = 0; t < example.labels.size(); ++t) tags.observe(graph.variables()[t], example.labels[t]);
  return {graph, tags};
}

/// With the 19 word and tag templates of CRFsuite's chunking example.
std::vector<LabelledSequence> read_chunking(const std::filesystem::path& packed, std::size_t most) {
  const testing::ScratchFolder folder;
  const std::string plain = folder.write("plain.txt", "");
  REQUIRE(std::system(detail::text({"gzip -dc '", packed.string(), "' > '", plain, "'"}).c_str()) == 0);
  // The column, the first offset, and the number of cells.
  constexpr int templates[][3] = {{0, -2, 1}, {0, -1, 1}, {0, 0, 1},  {0, 1, 1},  {0, 2, 1},
                                  {0, -1, 2}, {0, 0, 2},  {1, -2, 1}, {1, -1, 1}, {1, 0, 1},
                                  {1, 1, 1},  {1, 2, 1},  {1, -2, 2}, {1, -1, 2}, {1, 0, 2},
                                  {1, 1, 2},  {1, -2, 3}, {1, -1, 3}, {1, 0, 3}};
  std::vector<LabelledSequence> all(1);
  TagList columns[2];
  std::ifstream in{plain};
  for (std::string line; all.size() <= most && std::getline(in, line);) {
    if (!line.empty()) {
      std::istringstream{line} >> columns[0].emplace_back() >> columns[1].emplace_back() >>
          all.back().labels.emplace_back();
      continue;
    }
    for (std::ptrdiff_t t = 0; t < std::ssize(columns[0]); ++t) {
      CrfFeatures& features = all.back().features.emplace_back();
      char letter = 'a';
      for (const auto& [column, offset, count] : templates) {
        std::string name(1, letter++);
        if (t + offset < 0 || t + offset + count > std::ssize(columns[0])) continue;
        for (int i = 0; i < count; ++i) (name += ' ') += *(columns[column].begin() + t + offset + i);
        features.emplace_back(std::move(name));
      }
    }
    all.emplace_back();
    for (TagList& column : columns) column.clear();
  }
  all.pop_back();
  return all;
}

std::set<std::string> chunks_in(TagList tags) {
  std::set<std::string> chunks;
  tags.emplace_back("O");
  for (std::size_t first = 0, t = 1; t < tags.size(); ++t) {
    const std::string kind = tags[first].substr(1);
    if (tags[t][0] == 'I' && tags[t].substr(1) == kind) continue;
    if (!kind.empty()) chunks.insert(detail::text({first, " ", t, kind}));
    first = t;
  }
  return chunks;
}

}  // namespace

TEST_CASE("a linear-chain CRF agrees with enumeration, at any size of weights", "[sequences]") {
  for (const double scale : {1.0, 900.0}) {
    RandomStream random{4};
    const auto draw = [&](auto, auto) { return scale * random.normal(); };
    RealMatrix<> moves = testing::filled_matrix(3, 3, draw);
    moves(0, 2) = -HUGE_VAL;
    const RealMatrix<> table = testing::filled_matrix(2, 3, draw);
    std::vector<CrfWeight> weights;
    for (State i = 0; i < 6; ++i) weights.push_back({i % 2 == 0 ? "u" : "v\n", i / 2, table(i % 2, i / 2)});
    const LinearChainCrf crf{{"A", "B", "C"}, moves, weights};
    const FeatureSequence input{{"u"}, {{"v\n", -0.5}, "unknown"}, {}, {"u", "u", "v\n"}};
    const double values[4][2] = {{1, 0}, {0, -0.5}, {0, 0}, {2, 1}};
    for (const TagList& fixed : {TagList{}, TagList{"", "B", "", ""}}) {
      const testing::EnumeratedChain all{4, 3, [&](const std::vector<State>& path) {
                                           double sum = fixed.empty() || path[1] == 1 ? 0 : -HUGE_VAL;
                                           for (Index t = 0; t < 4; ++t) {
                                             sum += values[t][0] * table(0, path[t]) +
                                                    values[t][1] * table(1, path[t]);
                                             if (t > 0) sum += moves(path[t - 1], path[t]);
                                           }
                                           return sum;
                                         }};
      CHECK(crf.log_partition(input, fixed) == near_log(all.log_total));
      CHECK(largest_gap(crf.infer(input, fixed).marginals(), all.marginals) < 1e-11);
      CHECK(crf.tag(input, fixed) == crf.labels_of(all.paths[0]));
      all.check_best(crf.n_best(input, 100, fixed), 100);
    }
    CHECK(crf.log_probability(input, {"A", "C", "", ""}) == -HUGE_VAL);
    CHECK_REFUSED(crf.tag(input, {"A", "C", "", ""}), ImpossibleEvidence, "from step 1");
    CHECK_REFUSED(crf.tag(input, {"", "", "D", ""}), InvalidArgument, "step 2 is fixed to 'D'");
    CHECK_REFUSED(crf.tag(input, {"A"}), InvalidArgument, "1 fixed labels for 4 steps");
    CHECK_REFUSED(crf.tag({{}, {{"u", NAN}}}), InvalidArgument, "feature 'u' of step 1");
    const auto again = parse_sepset<LinearChainCrf>(to_sepset(crf));
    CHECK(again.weights() == crf.weights());
    CHECK(again.log_partition(input) == crf.log_partition(input));
  }
}

TEST_CASE("CRF training reaches CRFsuite's losses", "[sequences]") {
  const auto check = [](double c1, double loss) {
    IterationReport report;
    const LinearChainCrf crf =
        learn_crf(toy_tagging(), {.l1 = c1 / 12, .l2 = 1.0 / 12, .tolerance = 1e-7, .report = &report});
    CHECK(12 * report.objective == Near{loss, 1e-7});
    double sum = 0;
    for (const LabelledSequence& example : toy_tagging())
      sum -= crf.log_probability(example.features, example.labels);
    const auto penalty = [&](double weight) { return c1 * std::abs(weight) + weight * weight / 2; };
    for (const CrfWeight& weight : crf.weights()) sum += penalty(weight.value);
    for (int i = 0; i < 9; ++i) sum += penalty(crf.transitions().data()[i]);
    CHECK(sum == Near{loss, 1e-7});
    return crf.weights().size();
  };
  const std::size_t dense = check(0, 26.84077);
  CHECK(check(0.3, 29.38772) < dense);
}

TEST_CASE("CRF training on long sequences is stationary, on any number of threads", "[sequences]") {
  RandomStream random{5};
  std::vector<LabelledSequence> examples(9);
  for (std::size_t step = 0; step < 4800; ++step) {
    const Index word = random.below(9);
    LabelledSequence& example = examples[step % 8 < 3 ? step % 8 : 1 + step % 8];  // One stays empty.
    example.features.push_back({detail::text({"w", word}), "bias"});
    example.labels.push_back(std::to_string(word < 5 ? word : random.below(6)));
  }
  const auto learned = [&](unsigned threads) {
    return learn_crf(examples, {.l2 = 20, .tolerance = 1e-4, .threads = threads});
  };
  const LinearChainCrf crf = learned(1);
  CHECK(to_sepset(crf) == to_sepset(learned(2)));
  for (const CrfWeight& weight : crf.weights()) {
    if (weight.feature != "w2" && (weight.feature != "bias" || weight.label > 0)) continue;
    double excess = 0;
    for (const LabelledSequence& example : examples) {
      const RealMatrix<> marginals = crf.infer(example.features).marginals();
      for (Index t = 0; t < example.labels.size(); ++t) {
        if (weight.feature == "bias" || example.features[t][0].name == "w2")
          excess += (example.labels[t] == crf.labels()[weight.label] ? 1 : 0) - marginals(t, weight.label);
      }
    }
    CHECK(std::abs(excess / 9 - 20 * weight.value) < 2e-4);
  }
}

TEST_CASE("a CRF on general graphs equals the linear chain on chains", "[sequences]") {
  const CrfOptions options{.l2 = 0.1, .tolerance = 1e-7, .unseen_transitions = true, .unseen_pairs = true};
  const LinearChainCrf chain = learn_crf(toy_tagging(), options);
  std::vector<LabelledGraph> graphs;
  for (const LabelledSequence& example : toy_tagging())
    graphs.push_back(tagging_as_graph(example, chain.labels()));
  const GraphCrf crf = learn_crf(graphs, options);
  const FactorGraph<> field = crf.field(graphs[4].graph);
  const double log_partition = JunctionTree{field}.log_partition_gradient(Dataset{field, 1}).value;
  CHECK(field.log_value(graphs[4].labels) - log_partition ==
        Near{chain.log_probability(toy_tagging()[4].features, toy_tagging()[4].labels), 1e-5});
  CHECK(parse_sepset<GraphCrf>(to_sepset(crf)).tables() == crf.tables());
  // On chains belief propagation is exact.
  const FactorGraph<> believed =
      learn_crf(graphs, {.l2 = 0.1, .tolerance = 1e-4}, BeliefExpectation{}).field(graphs[4].graph);
  CHECK(believed.log_value(graphs[4].labels) == Near{field.log_value(graphs[4].labels), 1e-2});

  graphs[1].graph.add_factor({graphs[1].graph.variable("tag0")}, {"transition"});
  CHECK_REFUSED(learn_crf(graphs), InvalidArgument, "example 1: the factor over (tag0) has another shape");
}

TEST_CASE("a CRF on loops sums over unlabelled variables", "[sequences]") {
  // The edges share one table. Of the two labelled corners, three pairs in four agree.
  std::vector<LabelledGraph> examples;
  for (State i = 0; i < 8; ++i) {
    CrfGraph graph;
    const Variable<> a = graph.add_variable("a", 2);
    const Variable<> b = graph.add_variable("b", 2);
    const Variable<> c = graph.add_variable("c", 2);
    for (const Scope& edge : {Scope{a, b}, Scope{b, c}, Scope{c, a}}) graph.add_factor(edge, {"edge"});
    examples.push_back({graph, Evidence{graph}.observe(a, i % 2).observe(b, i < 6 ? i % 2 : 1 - i % 2)});
  }
  const FactorGraph<> field = learn_crf(examples, {.l2 = 0}).field(examples[0].graph);
  CHECK(JunctionTree{field}.log_partition_gradient(Dataset{field, 1}).by_log(0).values()[0] ==
        Near{0.375, 1e-3});
}

TEST_CASE("CRFs refuse bad models, examples and files", "[sequences]") {
  const RealMatrix<> moves{{0, 0}, {0, 0}};
  CHECK_REFUSED((LinearChainCrf{{"A", "A"}, moves, {}}), InvalidModel, "repeated");
  CHECK_REFUSED((LinearChainCrf{{"A"}, moves, {}}), InvalidModel, "2 by 2");
  CHECK_REFUSED((LinearChainCrf{{"A", "B"}, moves, {{"u", 0, NAN}}}), InvalidModel, "'u' has the weight");
  CHECK_REFUSED(learn_crf(std::vector<LabelledSequence>(2)), InvalidArgument, "no labels");
  CHECK_REFUSED(learn_crf(toy_tagging(), {.l1 = -1}), InvalidArgument, "l1");
  std::vector<LabelledSequence> examples = toy_tagging();
  examples[3].labels.pop_back();
  CHECK_REFUSED(learn_crf(examples), InvalidArgument, "sequence 3: there are 3 labels for 4 steps");
  CHECK_REFUSED(
      parse_sepset<LinearChainCrf>(
          R"(sepset 1 linear_chain_crf labels [ "A" ] transitions 1 1 [ 0 ] weights [ "u" 1 2 ] end)"),
      FileError, "label 1");
  CHECK_REFUSED(parse_sepset<GraphCrf>(R"(sepset 1 graph_crf tables [ "u" [ 2 2 ] [ 1 ] ] end)"), FileError,
                "1 weights for 4 entries");
}

TEST_CASE("CoNLL-2000 chunking reaches CRFsuite's F1", "[public_sequences]") {
  const auto folder = testing::data_folder();
  if (!folder) return;
  // Under the sanitizers a few sentences must do.
  const bool is_small = std::getenv("SEPSET_SMALL_DATA_ONLY") != nullptr;
  const std::vector<LabelledSequence> train =
      read_chunking(*folder / "sets/conll2000/train.txt.gz", is_small ? 200 : 9000);
  const auto count = static_cast<double>(train.size());
  const auto goes_on = [&](const Progress& progress) {
    return is_small ? progress.iteration < 20 : progress.value * count > 13'300;
  };
  const LinearChainCrf crf = learn_crf(train, {.l2 = 2 / count, .progress = goes_on});
  std::size_t right = 0;
  std::size_t both = 0;
  for (const LabelledSequence& example :
       read_chunking(*folder / "sets/conll2000/test.txt.gz", is_small ? 100 : 9000)) {
    const std::set<std::string> wanted = chunks_in(example.labels);
    const std::set<std::string> given = chunks_in(crf.tag(example.features));
    for (const std::string& chunk : given) right += wanted.count(chunk);
    both += wanted.size() + given.size();
  }
  CHECK(200 * static_cast<double>(right) / static_cast<double>(both) >= (is_small ? 80 : 93.55));
}
