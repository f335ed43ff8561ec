#include <sepset/infer.hpp>
#include <sepset/io.hpp>

#include "support/files.hpp"
#include "support/random_models.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

const std::string header = R"(network n { }
variable A { type discrete [2] { a0, a1 }; }
variable B { type discrete [3] { <5, 12+, x/y }; }
variable C { type discrete [2] { table, c1 }; }
probability (A) { table 0.5, 0.5; }
probability (B) { default 0.25 0.25 0.5; }
)";

/// P(C = 0 | a, b) = (3a + b + 1) / 10, which shows any transposition.
void check_probe(const BayesianNetwork<>& net) {
  const TableFactor<> cpt = net.cpt(net.variable("C"));
  REQUIRE(printed(cpt.scope()) == "A, B, C");
  for (std::size_t row = 0; row < 6; ++row)
    CHECK(cpt.values()[2 * row] == Near{static_cast<double>(row + 1) / 10});
}

}  // namespace

TEST_CASE("BIF tables, rows and defaults have their layouts", "[io]") {
  check_probe(parse_bif(header + "probability (C | A, B) { table .1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4; }"));
  check_probe(parse_bif("\xEF\xBB\xBF" + header + R"(/* JavaBayes quotes names and leaves separators out. */
    probability ("C" "A" "B") {
      property note = "a; b" ;
      property no semicolon
      (a1 x/y) 0.6 0.4; (a0, <5) 1e-1, +0.9;// in any order
      default 0.3, 0.7;
      (a1, <5) 0.4, 0.6; (a0, "12+") 0.2, 0.8; (a1, 12+) 0.5, 0.5;
    })"));
}

TEST_CASE("A bad BIF file is refused with its place and cause", "[io]") {
  const auto with = [](const std::string& block) { return parse_bif(header + block, "f.bif"); };
  CHECK_REFUSED(with(""), FileError, "f.bif:4:10: variable 'C' has no distribution");
  CHECK_REFUSED(with("probability (C | A) { (a0) 1 0; }"), FileError, "7:1: row (A=a1) of 'C' is missing");
  CHECK_REFUSED(with("probability (C | A) { (a0) 1 0; (a0) 1 0; }"), FileError,
                "7:33: row (A=a0) of 'C' is given twice");
  CHECK_REFUSED(with("probability (C | A) {\r\n(a0) 1 0;\r\n(a1) 1 1; }"), FileError,
                "9:1: row (A=a1) of 'C' sums to 2");
  CHECK_REFUSED(with("probability (C | A) { (a2) 1 0; }"), FileError, "7:24: variable 'A' has no state 'a2'");
  CHECK_REFUSED(with("probability (C | D) {"), FileError, "variable 'D' is not declared");
  CHECK_REFUSED(with("probability (C) { table 0,5 0,5; }"), FileError, "needs 2 probabilities here, not 4");
  CHECK_REFUSED(with("probability (C) { table 0.5x 0.5; }"), FileError, "found '0.5x'");
  CHECK_REFUSED(with("probability (C) { table 1e-400 1; }"), FileError, "1e-400 is out of the range");
  CHECK_REFUSED(with("probability (C) { table 0.5"), FileError, "the file ends");
  CHECK_REFUSED(with("probability (A) { table 1 0; }"), FileError, "second distribution");
  CHECK_REFUSED(with("probability (C | B) { property function max; (<5) 1 0; (12+) 0 1; }"), FileError,
                "for each single cause");
  CHECK_REFUSED(with("probability (C | A) { property function plus; }"), FileError, "only 'max' is supported");
  CHECK_REFUSED(with("variable D { type discrete [1000000000000] { d }; }"), FileError,
                "declares 1000000000000 states but lists 1");
  CHECK_REFUSED(parse_bif(""), FileError, "expected a network");
  CHECK_REFUSED(parse_bif(std::string("\xFF\xFEn\0", 4)), FileError, "not UTF-8");
  CHECK_REFUSED(read_bayesian_network("absent.bif"), FileError, "cannot read absent.bif");
  CHECK_REFUSED(read_bayesian_network("model.txt"), FileError, "no known model format");
}

TEMPLATE_TEST_CASE("Writing and reading BIF keeps every bit and name", "[io]", double, float) {
  const ScratchFolder folder;
  for (Index seed = 0; seed < 20; ++seed) {
    RandomStream random{seed};
    auto net = random_model<TableNetwork<TestType>>({.most_states = 12}, random);
    const auto odd = net.add_variable("größe (cm); // x", {"a b", "{", "1,5", "/*"});
    net.set_cpt(odd, {0.33F, 0.33F, 0.33F, 0});
    write_model(folder.path() / "net.bif", net);
    const auto read = read_bayesian_network<TestType>(folder.path() / "net.bif");
    REQUIRE(printed(read) == printed(net));
    for (const Variable<>& variable : net.variables())
      REQUIRE(read.cpt(read.variable(variable.name())).table() == net.cpt(variable).table());
  }
}

TEST_CASE("A write that fails leaves the old file whole", "[io]") {
  const ScratchFolder folder;
  const std::string path = folder.write("net.bif", "old");
  BayesianNetwork net;
  net.set_cpt(net.add_variable("size", {"5\"", "6\""}), {0.5, 0.5});
  CHECK_REFUSED(write_model(path, net), FileError, "BIF cannot hold the name '5\"'");
  CHECK(io::read_file(path) == "old");
  CHECK_REFUSED(write_model(folder.path() / "absent" / "net.sepset", BayesianNetwork{}), FileError,
                "No such file");
}

TEST_CASE("Files saved by other tools load, and agree across formats", "[public_formats]") {
  const auto data = data_folder();
  if (!data) return;
  const auto formats = *data / "formats";

  check_probe(read_bayesian_network(formats / "bif/pyagrum232_probe.bif"));
  CHECK(to_bif(read_bayesian_network(formats / "derived/sprinkler_default_override.bif")) ==
        to_bif(read_bayesian_network(formats / "bif/agrum_old_sprinkler_default.bif")));

  // P(dyspnoea) in Asia is 0.435971.
  const auto first_state = [&](const char* file, const char* name) {
    return JunctionTree{read_bayesian_network(formats / file)}.infer().marginal(name)[0];
  };
  CHECK(first_state("bif/javabayes_asia.bif", "Dyspnea") == Near{0.4359706, 1e-7});
  CHECK(first_state("bif/agrum_asia_table.bif", "dyspnoea") == Near{0.4359706, 1e-7});
  CHECK(first_state("uai/merlin_chestclinic.uai", "7") == Near{0.4359706, 1e-7});

  const auto log_z = [&](const std::string& file) {
    const auto graph = read_factor_graph(formats / file);
    return JunctionTree{graph}.log_partition(read_uai_evidence(formats / (file + ".evid"), graph)[0]);
  };
  CHECK(log_z("uai/uai10_or_chain_111.uai") == log_z("uai/uai14_Promedus_24.uai"));
  CHECK(read_model(formats / "uai/merlin_pedigree1.uai").index() == 1);
}
