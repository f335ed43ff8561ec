#include <sepset/model.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

struct Garden {
  BayesianNetwork<> net;
  Variable<bool> rain = net.add_variable<bool>("rain");
  Variable<> hose = net.add_variable("hose", {"off", "low", "high"});
  Variable<bool> wet = net.add_variable<bool>("wet");

  Garden() {
    net.set_cpt(rain, {0.75, 0.25});
    net.set_cpt(hose, {0.5, 0.25, 0.25});
    net.set_cpt(wet | (rain, hose), {{1, 0}, {0.9, 0.1}, {0.8, 0.2}, {0.7, 0.3}, {0.6, 0.4}, {0.5, 0.5}});
  }
};

/// Its child copies its parent with this probability; the rest is spread by `other`.
struct NoisyCopy {
  double same;
  double other;
  double operator()(std::span<const State> states) const { return states[0] == states[1] ? same : other; }
};

}  // namespace

TEST_CASE_METHOD(Garden, "Rows run with the last parent fastest, and are read and set by label", "[model]") {
  CHECK(net.row(wet, {hose.is("low"), rain.is(true)})[true] == 0.4);
  net.set_row(wet, {rain.is(false), hose.is("high")}, {0.125, 0.875});
  net.set_row("wet", {"true", "off"}, {0.25, 0.75});
  CHECK(printed(net.row("wet", {"false", "high"})) == "wet: false 0.125, true 0.875");
  CHECK(net.cpt(wet).values()[7] == 0.75);
  CHECK(net.log_probability({rain.is(true), hose.is("off"), wet.is(true)}) ==
        Near{std::log(0.25 * 0.5 * 0.75)});
  CHECK(printed(net) == Containing{"wet {false, true} | rain, hose\n  rain=false, hose=off: 1 0\n"});

  CHECK_REFUSED(net.row("wet", {"true"}), InvalidArgument, "needs 2 labels, for (rain, hose)");
  CHECK_REFUSED(net.conditional(rain, {wet.is(true)}), InvalidArgument,
                "'hose' is in the Markov blanket of 'rain'");
}

TEST_CASE_METHOD(Garden, "A bad edit is refused by variable and row, and changes nothing", "[model]") {
  const std::string before = printed(net);
  CHECK_REFUSED(net.set_cpt(rain | wet, {{0.5, 0.5}, {0.5, 0.5}}), InvalidModel,
                "from 'wet' to 'rain' would close a cycle");
  CHECK_REFUSED(net.add_arc(wet, hose), InvalidModel, "cycle");
  CHECK_REFUSED(net.set_cpt(rain | rain, {{0.5, 0.5}, {0.5, 0.5}}), InvalidModel, "its own parent");
  CHECK_REFUSED(net.set_cpt(hose | rain, {{0.5, 0.5}, {0.5, 0.5}}), InvalidModel,
                "needs 2 rows of 3 entries, but was given 2 of 2");
  CHECK_REFUSED(net.set_cpt(wet | rain, {{0.5, 0.5}, {0.5, 0.488}}), InvalidModel,
                "row (rain=true) of 'wet' sums to 0.988");
  CHECK_REFUSED(net.set_cpt(wet | rain, {{1.5, -0.5}, {0.5, 0.5}}), InvalidModel,
                "row (rain=false) of 'wet' holds -0.5");
  CHECK_REFUSED(net.set_cpt(rain, {std::nan(""), 1}), InvalidModel, "the table of 'rain' holds nan");
  CHECK_REFUSED(net.set_row("wet", {"true", "low"}, {1, 1}), InvalidModel,
                "row (rain=true, hose=low) of 'wet' sums to 2");
  CHECK(printed(net) == before);
}

TEST_CASE_METHOD(Garden, "Rounded rows are rescaled, once", "[model]") {
  net.set_cpt(hose, {0.33, 0.33, 0.329});
  CHECK(net.row(hose)[0] == Near{0.33 / 0.989, 1e-15});
  const Table<> rescaled = net.cpt(hose).table();
  net.set_cpt(hose, rescaled);
  CHECK(net.cpt(hose).table() == rescaled);
  net.set_cpt(hose, {0.1, 0.2, 0.7});
  CHECK(net.row(hose)[2] == 0.7);
  net.set_cpt(rain, Table<>{{2}, {0.005, 2000}, Entries::energies});
  CHECK(net.cpt(rain).table().values()[1] == Near{2000 - 0.005});
}

TEST_CASE_METHOD(Garden, "Arcs can be edited", "[model]") {
  net.add_arc(rain, hose);
  CHECK(net.row(hose, {rain.is(true)})["off"] == 0.5);
  net.remove_arc(rain, hose);
  CHECK(net.row(hose)["off"] == 0.5);
  CHECK(printed(net.markov_blanket(rain)) == "hose, wet");

  net.remove_arc(hose, wet);
  CHECK(net.children(hose).empty());
  CHECK_REFUSED(net.cpt(wet), InvalidModel, "variable 'wet' has no table");
  net.set_row(wet, {rain.is(false)}, {1, 0});
  CHECK_REFUSED(net.log_probability(Assignment{net}), InvalidModel, "row (rain=true) of 'wet' is not set");
  net.set_row(wet, {rain.is(true)}, {0, 1});
  CHECK(net.log_probability(Assignment{net}) == Near{std::log(0.75 * 0.5)});
  CHECK_REFUSED(net.remove_arc(hose, wet), InvalidArgument, "no arc from 'hose' to 'wet'");
}

TEST_CASE("A network holds other factor types, and checks their rows too", "[model]") {
  BayesianNetwork<Table<>, NoisyCopy> net;
  const auto a = net.add_variable<bool>("a");
  const auto b = net.add_variable<bool>("b");
  net.set_cpt(a, Table<double, 2>{{0.5, 0.5}});
  net.set_cpt(b | a, NoisyCopy{0.75, 0.25});
  CHECK(net.conditional(a, {b.is(true)})[true] == Near{0.75});
  net.set_cpt(b | a, NoisyCopy{0.75, 0.24});
  CHECK(net.row(b, {a.is(true)})[true] == Near{0.75 / 0.99});
  CHECK_REFUSED(net.set_cpt(b | a, NoisyCopy{0.75, 0.75}), InvalidModel, "row (a=false) of 'b' sums to 1.5");
}

TEST_CASE("Undirected models share functions and check shapes", "[model]") {
  FactorGraph graph;
  const auto a = graph.add_variable("a", 2);
  const auto b = graph.add_variable("b", 3);
  const auto c = graph.add_variable("c", 3);
  const SharedFunction shared = graph.add_function(Table<double, 2, 3>{{1, 2, 3, 4, 5, 6}});
  graph.add_factor({a, b}, shared);
  const Index second = graph.add_factor({a, c}, shared);
  graph.set_factor(second, {6, 5, 4, 3, 2, 1});
  CHECK(graph.log_value({a.is(1), b.is(2), c.is(0)}) == Near{std::log(6 * 3)});
  CHECK(printed(graph) == Containing{"factor 1 (a, c): {{6, 5, 4}, {3, 2, 1}}"});

  CHECK_REFUSED(graph.add_factor({b, a}, shared), InvalidModel,
                "(b, a) has shape 2 x 3, but its variables need 3 x 2");
  CHECK_REFUSED(graph.add_factor({a, a}, {1, 2, 3, 4}), InvalidArgument, "listed twice");
  CHECK_REFUSED(graph.add_factor({a}, {1, std::nan("")}), InvalidModel, "NaN at (a=1)");
  CHECK_REFUSED(graph.add_factor({a, b}, FactorGraph{}.add_function(graph.factor(0).table())), InvalidArgument,
                "another model");
  CHECK(graph.factor_count() == 2);
}

TEST_CASE("A conditional table may be one list, and a graph prints its arcs", "[model]") {
  BayesianNetwork net;
  const auto a = net.add_variable<bool>("a");
  const auto b = net.add_variable("b", 2);
  const auto only = net.add_variable("only", 1);
  net.set_cpt(b | a, {1, 0, 0.25, 0.75});
  net.set_cpt(only | a, {{1.0}, {1.0}});
  CHECK(net.row(b, {a.is(true)})[1] == 0.75);
  CHECK_REFUSED(net.set_cpt(b | a, {0.25, 0.75}), InvalidModel, "needs 2 rows");
  CHECK(printed(net.graph()) == "{0 -> 1, 0 -> 2}");
  CHECK(printed(moral_graph(net.graph())) == "{0 - 1, 0 - 2}");
}

TEST_CASE("A factor may give its energies alone", "[model]") {
  struct Sticky {
    [[nodiscard]] static double energy(std::span<const State> states) {
      return -std::log(states[0] == states[1] ? 0.75 : 0.25);
    }
  };
  BayesianNetwork<Table<>, Sticky> net;
  const auto a = net.add_variable<bool>("a");
  const auto b = net.add_variable<bool>("b");
  net.set_cpt(a, {0.5, 0.5});
  net.set_cpt(b | a, Sticky{});
  CHECK(net.row(b, {a.is(true)})[true] == Near{0.75});
  CHECK(net.log_probability({a.is(true), b.is(false)}) == Near{std::log(0.125)});
}
