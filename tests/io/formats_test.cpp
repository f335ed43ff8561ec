#include <sepset/sepset.hpp>

#include "support/files.hpp"
#include "support/random_models.hpp"
#include "support/testing.hpp"

namespace formats_test {

using namespace sepset;
using testing::Containing;
using testing::Near;
using Format = ModelFormat;

const std::filesystem::path samples = SEPSET_TESTS "/io/samples";

/// The largest difference between the same variables' marginals, given the first's first state.
double difference(const BayesianNetwork<>& a, const BayesianNetwork<>& b) {
  REQUIRE(a.variables().size() == b.variables().size());
  const Variable<>& given = a.variables()[a.variables().size() - 1];
  const auto first = JunctionTree{a}.infer({given.is(0)});
  const auto second = JunctionTree{b}.infer({b.variable(given.name()).is(given.label(0))});
  double largest = 0;
  for (const Variable<>& variable : a.variables()) {
    for (const std::string& label : variable.labels())
      largest = std::max(largest,
                         std::abs(first.marginal(variable)[label] - second.marginal(variable.name())[label]));
  }
  return largest;
}

std::string refusal(Format format, const std::string& text) {
  return testing::message_of<FileError>([&] { static_cast<void>(parse_model(text, format, "f")); });
}

TEST_CASE("One model reads alike from every format", "[io]") {
  const std::vector<double> noisy_max{.8, .2, 0, .4, .6, 0, 0, .5, .5, .4, .1, .5, .2, .3, .5, 0, .25, .75};
  for (const char* name : {"probe.bif", "probe.dsc", "probe.net", "probe.xml", "probe.xdsl"}) {
    CAPTURE(name);
    const auto net = read_bayesian_network(samples / name);
    for (std::size_t row = 0; row < 6; ++row) {
      const std::vector<std::string_view> given{row < 3 ? "a0" : "a1", row % 3 == 0   ? "b0"
                                                                       : row % 3 == 1 ? "b1"
                                                                                      : "b2"};
      CHECK(net.row("C", given)["c0"] == Near{static_cast<double>(row + 1) / 10});
      CHECK(net.row("D", given)["low"] == Near{noisy_max[3 * row]});
      CHECK(net.row("D", given)["high"] == Near{noisy_max[3 * row + 2]});
    }
    CHECK(JunctionTree{net}.infer().marginal("E")["yes"] == Near{0.7 * (0.2 * 0.6 + 0.3 * 0.5 + 0.5 * 0.4)});
  }
  CHECK(read_bayesian_network(samples / "old.xml").row("C", {"a1"})[0] == 0.4);
  const auto graph = read_factor_graph(samples / "sparse.fg");
  CHECK(testing::printed(graph.factor(0).scope()) == "7, 3");
  CHECK(graph.factor(0).values() == std::vector<double>{1, 3, 5, 2, 0, 6});
  std::istringstream weka{io::read_file(samples / "probe.xml")};
  CHECK(read_bayesian_network(weka, Format::bif).variables().size() == 5);
}

TEST_CASE("Hugin's continuous nodes make a hybrid network", "[io]") {
  const HybridNetwork net = read_hybrid_network(samples / "hybrid.net");
  CHECK(net.cpds(net.variable("Heat")) == std::vector<LinearGaussian>{{-1, 1, 1}, {20, -0.5, 2}});
  CHECK(testing::printed(net.variable("Gear")) == "Gear {1, 2}");
  CHECK(to_sepset(parse_hybrid_network(to_text(net, Format::net), Format::net)) == to_sepset(net));
  CHECK_REFUSED(read_model(samples / "hybrid.net"), FileError, "3:17: node 'Load' is continuous");
}

TEST_CASE("Every format keeps every bit", "[io]") {
  const testing::ScratchFolder folder;
  for (Index seed = 0; seed < 10; ++seed) {
    RandomStream random{seed};
    const auto net = testing::random_model<BayesianNetwork<>>({}, random);
    Losses losses;
    for (const std::string_view name : {"a.xml", "a.net", "a.uai", "a.xdsl", "a.FG", "a.bif.gz"}) {
      write_model(folder.path() / name, net, &losses);
      const auto graph = read_factor_graph(folder.path() / name);
      REQUIRE(graph.factor_count() == net.variables().size());
      for (Index child = 0; child < graph.factor_count(); ++child) {
        const Index own = name == "a.xdsl" ? graph.variable(net.variables()[child].name()).index() : child;
        REQUIRE(graph.factor(own).table() == net.cpt(net.variables()[child]).table());
      }
    }
    const auto field = testing::random_model<FactorGraph<>>({}, random);
    for (const Format format : {Format::uai, Format::fg})
      CHECK(JunctionTree{std::get<1>(parse_model(to_text(field, format, &losses), format))}.log_partition() ==
            testing::near_log(JunctionTree{field}.log_partition()));
  }
  const std::string packed =
      io::read_all(*std::make_unique<std::ifstream>(folder.path() / "a.bif.gz"), "packed");
  CHECK(packed.starts_with("\x1f\x8b"));
  CHECK_REFUSED(read_model(folder.write("cut.bif.gz", packed.substr(0, packed.size() - 4))), FileError,
                "cut short");
}

TEST_CASE("Odd names stay text, or their change is reported", "[io]") {
  BayesianNetwork net;
  const std::vector<std::string> labels{" a \"b\" ", "<c>&amp;]]>", "é\\n\n%", "1"};
  const auto odd = net.add_variable("size </NAME> ü", labels);
  net.set_cpt(odd, {0.25, 0.25, 0.25, 0.25});
  net.set_cpt(net.add_variable<bool>("size___NAME____"), {0.5, 0.5});
  CHECK(testing::printed(std::get<0>(parse_model(to_text(net, Format::xmlbif), Format::xmlbif))) ==
        testing::printed(net));
  for (const Format format : {Format::net, Format::xdsl, Format::uai, Format::fg}) {
    CHECK_REFUSED(to_text(net, format), FileError, "size </NAME> ü");
    Losses losses;
    const TableModel<> model = parse_model(to_text(net, format, &losses), format);
    CHECK(losses.at(0) == Containing{"size </NAME> ü"});
    if (format == Format::net) CHECK(std::get<0>(model).variable("size___NAME_____0").labels() == labels);
  }
  CHECK(std::get<0>(parse_model("<?xml encoding='ISO-8859-1'?><smile><nodes><cpt id='\xE9'><state "
                                "id='x'/><probabilities>1</probabilities></cpt></nodes></smile>",
                                Format::xdsl))
            .variables()[0]
            .name() == "é");

  // bnlearn leaves spaces unquoted.
  const auto spaced = parse_bif(
      "variable M. Work { type discrete [ 2 ] { very low, very high }; } variable M. { type discrete [ 1 ] { x "
      "}; }"
      "probability ( M. Work ) { table 0.4, 0.6; } probability ( M. | M. Work ) { (very high) 1; (very low) 1; "
      "}");
  CHECK(parse_bif("variable A { type discrete[2] { _0_18], [18_65] }; } probability ( A ) { table 0.4, 0.6; }")
            .row("A")["[18_65]"] == 0.6);
  CHECK(spaced.row("M. Work")["very high"] == 0.6);
  CHECK(
      refusal(
          Format::net,
          "node A { states = (x); } node B { states = (x); } node A B { states = (x); } potential (A | A B)") ==
      Containing{"may be one name or two"});
}

TEST_CASE("A bad or unsupported file is refused with its place and cause", "[io]") {
  const std::string node = "node Rain { states = (no yes); }\n";
  CHECK(refusal(Format::net, node + "potential (Rian) { }") ==
        "f:2:12: variable 'Rian' is not declared (did you mean 'Rain'?)");
  CHECK(refusal(Format::net, node + "potential (Rain) { data = (0.5 0.25 0.25); }") ==
        Containing{"2:20: 'Rain' needs 2 probabilities here, not 3"});
  CHECK(refusal(Format::net, node + "potential (Rain) { model_data = (x); }") ==
        Containing{"only expressions"});
  CHECK(refusal(Format::net, node + "potential (Rain) { fading = (1) data = (0.1 0.9); }") ==
        "f:2:38: expected ';', found '='");
  CHECK(refusal(Format::net, node) == Containing{"1:6: variable 'Rain' has no distribution"});
  CHECK(refusal(Format::net, node + "utility Gain { }") ==
        Containing{"2:9: node 'Gain' is of the kind 'utility', so this is an influence diagram"});
  CHECK(refusal(Format::net, "node R\xE9 { states = (x); }") == Containing{"not UTF-8"});
  CHECK(refusal(Format::xdsl, "<smile><nodes><equation id='E'/>") ==
        Containing{"node 'E' is of the kind 'equation'"});
  CHECK(refusal(Format::xdsl, "<smile><nodes/><dynamic/></smile>") == Containing{"dynamic network"});
  CHECK(refusal(Format::xmlbif, "<BIF>\n<NETWORK></BIF>") == "f:2:10: expected </NETWORK>, found </BIF>");
  CHECK(refusal(Format::xmlbif, "<BIF><NETWORK><VARIABLE><NAME>&big;</NAME>") ==
        Containing{"1:31: expected an entity"});
  CHECK(refusal(Format::xmlbif, "<BIF><NETWORK><VARIABLE>") ==
        Containing{"expected </VARIABLE>, but the file ends"});
  CHECK(refusal(Format::xdsl, "<smile><nodes><cpt><parents/><strengths></strengths>\r\n<a b>") ==
        "f:2:5: expected '='");
  CHECK(refusal(Format::xdsl,
                "<smile><nodes><cpt id='C'><state/><parents>A B</parents></cpt></nodes><extensions><genie "
                "app='aGrUM 3'/>") == Containing{"aGrUM wrote this file"});
  CHECK(refusal(Format::fg, "2 1 0 2 0 1 0 3 0") ==
        Containing{"1:15: variable 0 has 3 states here, but 2 above"});
  CHECK(refusal(Format::fg, "1 1 0 2 2 1 1 1 1") == Containing{"given twice"});

  CHECK(refusal(Format::fg, "1 2 0 1 1000000 1000000 0") == Containing{"more than the limit"});
  CHECK(refusal(Format::dsc, "node A { type: discrete[1000000000000] = { \"a\" }; }") ==
        Containing{"declares 1000000000000 states"});
  std::string variables;
  std::string parents;
  for (int parent = 0; parent < 6000; ++parent) {
    variables += "variable " + std::to_string(parent) + " { type discrete [1] { a }; }";
    parents += " " + std::to_string(parent);
  }
  CHECK(refusal(Format::bif, variables + "variable C { type discrete [6000] {" + parents +
                                 "}; } probability (C" + parents + ") { property function max; }") ==
        Containing{"more than the limit"});
  std::string deep = "<smile>";
  for (int depth = 0; depth < 300; ++depth) deep += "<a>";
  CHECK(refusal(Format::xdsl, deep) == Containing{"deeper than the limit of 256"});
}

TEST_CASE("A file that is cut short, or says a thing twice, is refused", "[io]") {
  const auto net = read_bayesian_network(samples / "probe.bif");
  for (const auto& [format, text] : {std::pair{Format::bif, to_text(net, Format::bif)},
                                     {Format::net, to_text(net, Format::net)},
                                     {Format::dsc, io::read_file(samples / "probe.dsc")}}) {
    for (std::size_t cut = 0; cut < text.rfind('}'); cut = text.find('\n', cut + 1))
      REQUIRE(refusal(format, text.substr(0, cut)).starts_with("f:"));
  }
  CHECK_REFUSED(to_bif(BayesianNetwork{}), FileError, "without variables");
  for (const std::string part : {"parents", "probabilities", "resultingstates", "strengths"})
    CHECK(refusal(Format::xdsl, detail::text({"<smile><nodes><cpt id='A'><", part, "/><", part, "/>"})) ==
          Containing{part + "> is given twice"});
  CHECK(refusal(Format::xdsl, "<smile><nodes><cpt id='A' id='B'>") == Containing{"'id' twice"});
  CHECK(refusal(Format::xmlbif, "<BIF><NETWORK><VARIABLE><NAME>A</NAME><NAME>") == Containing{"given twice"});
  CHECK(refusal(Format::net, "node A { states = (x y); states = (y x); }") == Containing{"'states' twice"});
}

TEST_CASE("A large network is built parents first, in whatever order it is listed", "[io]") {
  constexpr Index size = 5000;
  IndexLists families;
  std::string text;
  for (Index child = 0; child < size; ++child) {
    families.append(std::array{(child + 1) % size, child});
    text += "node " + std::to_string(child) + " { states = (x); }";
  }
  const std::vector<Index> order = io::building_order(families, size);
  CHECK(order.size() == size);
  CHECK(std::is_sorted(order.rbegin(), order.rend()));
  for (Index child = 1; child < size; ++child)
    text += "potential (" + std::to_string(child - 1) + " | " + std::to_string(child) + ") { }";
  CHECK(std::get<0>(parse_model(text + "potential (4999) { }", Format::net)).graph().arc_count() == size - 1);
  CHECK(refusal(Format::net, text + "potential (4999 | 0) { }") == Containing{"would close a cycle"});

  // The first table is shared by all but the root's, and is the last in the order of parents.
  std::string own = "sepset 1\nbayesian_network\n";
  for (Index child = 0; child < size; ++child) own += detail::text({"variable \"v", child, "\" 1 [ ]\n"});
  own += "factor [ 1 0 ] double potentials [ 1 ]\n";
  for (Index child = 1; child + 1 < size; ++child)
    own += detail::text({"factor [ ", child + 1, " ", child, " ] shares 0\n"});
  own += "factor [ 4999 ] double potentials [ 1 ]\nend\n";
  CHECK(to_sepset(parse_sepset<BayesianNetwork<>>(own)) == own);
}

TEST_CASE("UAI evidence, queries and results are written and read", "[io]") {
  const auto net = read_bayesian_network(samples / "pair.uai");
  CHECK(to_uai_evidence(read_uai_evidence(samples / "pair.uai.evid", net)) ==
        io::read_file(samples / "pair.uai.evid"));
  CHECK(to_uai_query(parse_uai_query("2\n1\n0", net)) == "2 1 0\n");
  CHECK_REFUSED(parse_uai_query("1 2", net), FileError, "1:3: there is no variable 2");
  CHECK(to_uai_result(read_uai_result(samples / "pair.uai.MAR")) == "MAR\n2 3 1 0 0 2 0.1 0.9\n");
  CHECK(parse_uai_result("PR\n1\n-2").log_partition == Near{std::log(0.01)});
  CHECK(parse_uai_result("MPE 1 2 0 1").states == std::vector<State>{0, 1});
  CHECK(parse_uai_result("MMAP 1 4 2").variables == std::vector<Index>{4});
}

TEST_CASE("A write that is interrupted leaves the old file whole", "[io]") {
  const testing::ScratchFolder folder;
  const std::string path = folder.write("net.sepset", "old");
  const auto write = [&](std::ostream& out) {
    out << "half" << std::flush;
    CHECK(io::read_file(path) == "old");
    throw FileError{"stopped"};
  };
  CHECK_REFUSED(io::replace_file(path, write), FileError, "stopped");
  CHECK(io::read_file(path) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
}

TEST_CASE("Every public file loads or is refused for its reason, and formats agree", "[public_formats]") {
  const auto data = testing::data_folder();
  if (!data) return;
  const std::map<std::string, std::string> refused{{"huji_carpo", "'N117' has no distribution"},
                                                   {"agrum_oil_ID", "influence diagram"},
                                                   {"genie_farm_ID_submodels", "influence diagram"},
                                                   {"genie_equations_gauss", "'equation'"},
                                                   {"hugin_continuous_CLG", "is continuous"}};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{*data / "formats"}) {
    const std::filesystem::path& file = entry.path();
    if (entry.is_directory() || file.extension() == ".md" || file.extension() == ".evid") continue;
    CAPTURE(file);
    const auto reason = refused.find(file.stem().string());
    CHECK(testing::message_of<FileError>([&] { static_cast<void>(read_model(file)); }) ==
          Containing{reason == refused.end() ? "nothing was thrown" : reason->second});
  }
  const auto read = [&](const char* name) { return read_bayesian_network(*data / "formats" / name); };
  for (const auto& [a, b] : {std::pair{"../networks/hepar2.bif", "xdsl/genie_hepar2_crlf.xdsl"},
                             {"../networks/hepar2.bif", "net/bnlearn_hepar2.net"},
                             {"../networks/alarm.bif", "dsc/bnlearn_alarm.dsc"},
                             {"../networks/asia.bif", "xdsl/genie_asia_deterministic.xdsl"},
                             {"../networks/child.bif", "net/bnlearn_child.net"},
                             {"bif/huji_pigs_latin1.bif", "net/hugin_pigs_latin1.net"},
                             {"bif/javabayes_asia.bif", "xmlbif/javabayes_asia.xml"},
                             {"dsc/bnlearn_coronary.dsc", "net/bnlearn_coronary.net"},
                             {"xdsl/genie_noisyor.xdsl", "xdsl/genie_noisyor_as_cpt.xdsl"},
                             {"bif/pyagrum232_probe.bif", "net/pyagrum232_probe.net"},
                             {"bif/pyagrum232_probe.bif", "xmlbif/pyagrum232_probe.bifxml"}}) {
    CAPTURE(a, b);
    CHECK(difference(read(a), read(b)) < 1e-6);
  }
  for (const char* name :
       {"bif/javabayes_dog.bif", "xmlbif/javabayes_v02_dog.xml", "xmlbif/javabayes_v03_dog.xml"}) {
    const auto dog = read(name);
    // Charniak's P(hear bark).
    CHECK(JunctionTree{dog}.infer().marginal(dog.variables()[3])[0] == Near{0.2831, 1e-3});
  }
  const auto carpo =
      parse_bif(io::read_file(*data / "formats/bif/huji_carpo.bif") + "probability (N117) { table 1 0; }");
  CHECK(carpo.row("N40", {"1", "1"})[0] == Near{0.95 * 0.1 * 0.03, 1e-6});
  const HybridNetwork hybrid = read_hybrid_network(*data / "formats/net/hugin_continuous_CLG.net");
  CHECK(JunctionTree{hybrid}.infer().marginal(hybrid.variable<double>("E")).mean() ==
        Near{2.5 + 4.2 * (0.1 * 3 + 0.9 * 2)});
}

}  // namespace formats_test
