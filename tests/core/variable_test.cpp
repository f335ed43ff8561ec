#include <sepset/core.hpp>
#include <sepset/model.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

enum class Sky : unsigned char { clear, cloudy, stormy };
enum Plain { low, high };

}  // namespace

template <>
inline constexpr std::array<std::string_view, 2> sepset::enum_labels<Plain>{"lo", "hi"};

static_assert(domain_size<Sky> == 3 && enum_labels<Sky>[2] == "stormy");

TEST_CASE("Variables carry their domain", "[core]") {
  BayesianNetwork net;
  CHECK(printed(net.add_variable<bool>("wet")) == "wet {false, true}");
  CHECK(printed(net.add_variable<Sky>("sky")) == "sky {clear, cloudy, stormy}");
  CHECK(printed(net.add_variable<Plain>("level")) == "level {lo, hi}");
  CHECK(printed(net.add_variable("size", {"S", "M"})) == "size {S, M}");
  const auto die = net.add_variable<Count<3>>("die");
  CHECK(die.is(2).state == 2);
  CHECK(net.variable("die").is("2").state == 2);

  CHECK_REFUSED(die.is(3), InvalidArgument, "none at position 3");
  CHECK_REFUSED(die.is(-1), InvalidArgument, "none at position -1");
  CHECK_REFUSED(net.variable("size").is("L"), InvalidArgument, "no state 'L'; its states are S, M");
  CHECK_REFUSED(net.variable("Size"), InvalidArgument, "no variable 'Size'");
  CHECK_REFUSED(net.add_variable<bool>("wet"), InvalidModel, "already has a variable 'wet'");
  CHECK_REFUSED(net.add_variable("twice", {"a", "b", "a"}), InvalidModel, "two states called 'a'");
  CHECK_REFUSED(net.add_variable("none", 0), InvalidModel, "0 states");
  CHECK(net.variables().size() == 5);
}

TEST_CASE("A typed handle on an untyped variable follows its labels, not their order", "[core]") {
  BayesianNetwork net;
  net.set_cpt(net.add_variable("smoker", {"yes", "no"}), {0.3, 0.7});
  net.add_variable("sky", {"STORMY", "Clear", "cloudy"});
  net.add_variable("size", {"S", "M"});
  const auto smoker = net.variable<bool>("smoker");
  CHECK(net.row(smoker)[true] == 0.3);
  CHECK_FALSE(net.row(smoker).most_probable());
  CHECK(smoker.likelihood({1, 9}).likelihood == std::vector<double>{9, 1});
  CHECK(net.variable<Sky>("sky").is(Sky::stormy).state == 0);

  CHECK_REFUSED(net.set_cpt(smoker, {0.1, 0.9}), InvalidArgument, "lists the states of 'smoker' as yes, no");
  CHECK_REFUSED(net.variable<bool>("size"), InvalidArgument, "no state of variable 'size' stands for 'false'");
  CHECK_REFUSED(net.variable<Sky>("smoker"), InvalidArgument, "has 2 states, but the requested type has 3");
}

TEST_CASE("Handles work in copies of a model, until the copies part", "[core]") {
  BayesianNetwork net;
  const auto shared = net.add_variable<bool>("shared");
  BayesianNetwork copy = net;
  const auto own = net.add_variable<bool>("own");
  copy.add_variable<bool>("own");
  CHECK(copy.variables().index_of(shared) == 0);
  CHECK_REFUSED(copy.variables().index_of(own), InvalidArgument, "another model");
}

TEST_CASE("Evidence holds one finding for each variable", "[core]") {
  BayesianNetwork net;
  const auto sky = net.add_variable<Sky>("sky");
  const auto wet = net.add_variable<bool>("wet");
  Evidence evidence{net, {sky.is(Sky::clear), wet.likelihood({1, 3})}};
  CHECK(printed(evidence) == "{sky=clear, wet ~ 1:3}");
  evidence.observe("wet", "true").forget(sky);
  CHECK(printed(evidence) == "{wet=true}");
  CHECK(printed(Assignment{net, {wet.is(true), sky.is(Sky::cloudy)}}) == "{sky=cloudy, wet=true}");

  CHECK_REFUSED(Assignment(net, evidence), InvalidArgument, "no state to variable 'sky'");
  CHECK_REFUSED(Evidence(net, {wet.is(true), wet.is(false)}), InvalidArgument, "observed twice");
  CHECK_REFUSED(evidence.observe_likelihood("sky", {1, 2}), InvalidArgument, "2 weights for 3 states");
  CHECK_REFUSED(evidence.observe_likelihood("wet", {1, -2}), InvalidArgument, "holds -2");
  CHECK(printed(evidence) == "{wet=true}");
}

TEST_CASE("parallel_for covers its range once and passes errors on", "[core]") {
  std::vector<int> visits(101);
  parallel_for(visits.size(), 3, [&](std::size_t begin, std::size_t end) {
    for (; begin < end; ++begin) ++visits[begin];
  });
  CHECK(visits == std::vector<int>(101, 1));
  CHECK_REFUSED(
      parallel_for(10, 2,
                   [](std::size_t begin, std::size_t /*end*/) { throw Error{std::to_string(begin) + "!"}; }),
      Error, "0!");
}

TEST_CASE("A binned variable takes numbers", "[core]") {
  BayesianNetwork net;
  const auto age = net.add_variable("age", {"<=-1.5", "-1.5..20", "20..1e+21", ">1e+21"});
  const auto grade = net.add_variable("grade", {"<=20", "20-30", ">30"});
  CHECK(age.cuts() == std::vector{-1.5, 20.0, 1e21});
  CHECK(!grade.cuts());
  CHECK(net.add_variable("dose", {"<=0.1", ">0.1"}).is(0.1F).state == 0);
  Evidence evidence{net};
  for (const auto& [number, state] : {std::pair{-1.5, 0U}, {2.0, 1U}, {20.0, 1U}, {20.5, 2U}, {HUGE_VAL, 3U}}) {
    CHECK(evidence.observe("age", number).states()[0] == state);
    CHECK(age.is(number).state == state);
  }
  CHECK(evidence.observe(age, std::nan("")).states()[0] == unobserved);
  CHECK_REFUSED(evidence.observe("age", 2), InvalidArgument, "write the number as 2.0");
  CHECK_REFUSED(age.is(2), InvalidArgument, "write the number as 2.0");
  CHECK_REFUSED(grade.is(25.0), InvalidArgument, "not real or binned");
}

TEST_CASE("Evidence moves to another model by names and labels", "[core]") {
  BayesianNetwork first;
  first.add_variable("a", {"x", "y", "z"});
  first.add_variable("b", {"u", "v"});
  first.add_variable("only here", 2);
  BayesianNetwork second;
  second.add_variable("b", {"v", "u"});
  second.add_variable("a", {"z", "x", "y"});
  Evidence evidence{first};
  evidence.observe("b", "u").observe_likelihood("a", {1, 2, 3});
  CHECK(printed(evidence.matched_to(second)) == "{b=u, a ~ 3:1:2}");
  BayesianNetwork fewer;
  fewer.add_variable("a", {"x", "y"});
  CHECK_REFUSED(evidence.matched_to(fewer), InvalidArgument, "no state 'z'");
  CHECK_REFUSED(evidence.observe("only here", 0).matched_to(second), InvalidArgument,
                "no variable 'only here'");
}
