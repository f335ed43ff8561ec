#include <sepset/core/random.hpp>
#include <sepset/infer/junction_tree.hpp>
#include <sepset/io/csv.hpp>
#include <sepset/io/csv_answers.hpp>
#include <sepset/io/csv_table.hpp>
#include <sepset/io/csv_writer.hpp>
#include <sepset/io/diagnosis_roles.hpp>
#include <sepset/model.hpp>
#include <sepset/model/gaussian_network.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

/// The cases, read `block` rows at a time.
std::string cases_of(const std::string& text, std::size_t block = dynamic) {
  BayesianNetwork net;
  net.add_variable<bool>("wet");
  net.add_variable("size, cm", {"1,5", "NA", "6\""});
  std::istringstream in{text};
  CsvReader reader{in, net, "f.csv", {.ignored_columns = {"id"}}};
  std::string all;
  for (Dataset cases = reader.read(block); cases.size() > 0; cases = reader.read(block)) {
    for (std::size_t row = 0; row < cases.size(); ++row) all += printed(cases[row]);
  }
  return all;
}

}  // namespace

TEST_CASE("CSV as people save it gives the same cases", "[io]") {
  const std::string expected = "{wet=true, size, cm=1,5}{}{size, cm=NA}{wet=false, size, cm=6\"}";
  for (const char* text : {
           "wet,\"size, cm\"\ntrue,\"1,5\"\n,\n,NA\nfalse,\"6\"\"\"\n",
           "\xEF\xBB\xBFwet;size, cm\r\nTRUE;1,5\r\n;\r\n\r\n?;NA\r\nFalse;6\"",
           "\nsize, cm\twet\r1,5\ttrue\r\t\rNA\tNA\r6\"\tfalse\r\r",
           "\"\",\"wet\",\"size, cm\",\n1, true , \"1,5\" ,\n2,,\n3,,NA,\n4,false,6\",\n",
       }) {
    CHECK(cases_of(text) == expected);
    CHECK(cases_of(text, 3) == expected);
  }
  CHECK(cases_of("wet,id\ntrue,x17\n") == "{wet=true}");
  CHECK(cases_of("WET,ID\nTrue.,x17\n") == "{wet=true}");
  CHECK(cases_of("wet\ntrue\n\n\nfalse\n\n", 2) == "{wet=true}{}{}{wet=false}");
}

TEST_CASE("A short decimal is read to the same bits as any other", "[io]") {
  io::DecimalMark mark{'.'};
  CHECK(std::isnan(mark.short_number("1.5")));
  mark.notice("1.5");
  RandomStream random{3};
  for (int trial = 0; trial < 200; ++trial) {
    const std::string text =
        detail::text({trial % 2 == 0 ? "-" : "", random.below(1000), ".", random.below(1'000'000'000)});
    REQUIRE(mark.short_number(text) == detail::number_in(text));
  }
  for (const char* other : {"", "-", ".", "1,5", "1.5.", "1e3", "1.5x", "0.12345678901234567"})
    CHECK(std::isnan(mark.short_number(other)));
}

TEST_CASE("Written cases read back unchanged", "[io]") {
  BayesianNetwork net;
  const auto odd = net.add_variable("a;\"b\"", {" x", "1,5", "two\nlines of a long label", "NA"});
  for (int columns = 1; columns <= 2; ++columns) {
    Dataset cases{net, 5};
    for (State state = 0; state < 4; ++state) cases.set(state, odd, state);
    std::stringstream text;
    CsvWriter{text, net}.write(cases);
    CHECK((CsvReader{text, net}.read() == cases));
    net.add_variable("wide" + std::to_string(columns), 300);
  }
}

TEST_CASE("Records may straddle the reader's buffer", "[io]") {
  std::string text = "wet\r\n";
  std::string expected;
  for (int row = 0; row < 60'000; ++row) {
    text += row % 3 == 0 ? "\"true\"\r\n" : "false\r\n";
    expected += row % 3 == 0 ? "{wet=true}" : "{wet=false}";
  }
  CHECK((cases_of(text, 1000) == expected));
}

TEST_CASE("A bad CSV file is refused by line and cell", "[io]") {
  CHECK_REFUSED(cases_of("wet\ntrue\nmaybe"), FileError,
                "f.csv:3:1: variable 'wet' has no state 'maybe'; its states are false, true");
  CHECK_REFUSED(cases_of("wet,dry\n"), FileError,
                "1:2: the header must name variables, and the model has none called 'dry'");
  CHECK_REFUSED(cases_of("wet,wet\n"), FileError, "two columns");
  CHECK_REFUSED(cases_of("wet;size, cm\ntrue\n"), FileError, "2:2: the line has 1 cells");
  CHECK_REFUSED(cases_of("wet\ntrue,false\n"), FileError,
                "2:2: 'false' is in a column that the header does not name");
  CHECK_REFUSED(cases_of("wet\n\"true\n"), FileError, "never closed");
  CHECK_REFUSED(cases_of(""), FileError, "expected a header");
}

namespace {

/// The variables, and then the cases.
std::string table_of(const std::string& text, const TableOptions& options = {}) {
  std::istringstream in{text};
  const Dataset data = read_csv(in, options, "t.csv");
  std::string all;
  for (const Variable<>& variable : data.variables()) all += printed(variable);
  for (std::size_t row = 0; row < data.size(); ++row) all += printed(data[row]);
  return all;
}

}  // namespace

TEST_CASE("Titles, letter case and decimal commas do not change a model's cases", "[io]") {
  const std::string expected = "{wet=true, size, cm=1,5}{wet=false}";
  CHECK(cases_of("Survey, \"May\" 2024\n\nWET;Size, cm\nTrue\xC2\xA0;1,5\nfalse;#N/A\n") == expected);
  CHECK(cases_of("# by hand, twice, today\nsep=,\n\"Title\" page,\nwet,\"size, cm\"\ntrue,\"1,5\"\nfalse,\n") ==
        expected);
  CHECK_REFUSED(cases_of("wet,sise, cm\n"), FileError, "none called 'sise'");
  CHECK_REFUSED(cases_of("wet\nflase\n"), FileError, "(did you mean 'false'?)");
  CHECK_REFUSED(cases_of("wett;id\n"), FileError, "(did you mean 'wet'?)");
  CHECK_REFUSED(cases_of("true,1\nwet,id\n"), FileError, "1:1: the header must name variables");
  CHECK_REFUSED(cases_of("wet\ntr\xFC\n"), FileError, "2:1: this cell is not UTF-8");
}

TEST_CASE("A table as people save it equals the clean one", "[io]") {
  const TableOptions options{.real_columns = {"mass"}};
  const std::string clean =
      table_of("ill,dose,mass\nyes,1,1.5\nno,2,\nyes,,1200.25\nno,1,-3\nyes,2,0.125\n", options);
  CHECK(clean ==
        "ill {no, yes}dose {1, 2}mass {real}{ill=yes, dose=1, mass=1.5}{ill=no, dose=2}{ill=yes, "
        "mass=1200.25}{ill=no, dose=1, mass=-3}{ill=yes, dose=2, mass=0.125}");
  for (const char* text : {
           "\xEF\xBB\xBFTrial, phase "
           "2;;\r\n;;\r\nill;dose;mass\r\nYES;1,0;1,5\r\nno;2,0;n/"
           "a\r\n;;\r\nyes;NaN;1200,25\r\nno;1;-3\r\nyes;2;0,125\r\n;;\r\n",
           "# a, b\rill\tdose\tmass\r yes \t1\t1,5\rno\t2\t?\r\ryes\tNA\t1200,25\rno\t1\t-3\rYes.\t2\t0,125",
           "Trial\n\"\",\"ill\",\"dose\",\"mass\",\n1,yes,1.0,\"1.5\",\n2,no,2.0,NA,\n3,yes,,1200.25\n4,no,1.0,"
           "-3\n5,yes,2.0,.125\n",
       })
    CHECK(table_of(text, options) == clean);
  CHECK(table_of("0,1\n0,1\n1,1\n") == "0 {0, 1}1 {1}{0=0, 1=1}{0=1, 1=1}");
  CHECK(table_of("gene\nAa\naa\n", {.keeps_case = true}) == "gene {Aa, aa}{gene=Aa}{gene=aa}");
  CHECK(table_of("a\nNA\nX\n?\n", {.states = {{"a", {"x", "NA"}}}}) == "a {x, NA}{a=NA}{a=x}{}");
}

TEST_CASE("An ambiguous table is refused with its place and cause", "[io]") {
  const TableOptions real{.real_columns = {"mass"}};
  CHECK_REFUSED(table_of("gene\nAa\naa\n"), FileError, "t.csv:3:1: column 'gene' holds both 'Aa' and 'aa'");
  CHECK_REFUSED(table_of("a;mass\nx;1.234\n", real), FileError,
                "2:2: column 'mass' needs a number, not '1.234'; a file has one decimal mark");
  CHECK_REFUSED(table_of("a;mass\nx;1,5\nx;2.5\n", real), FileError,
                "3:2: column 'mass' needs a number, not '2.5'");
  CHECK_REFUSED(table_of("a,mass\nx,\"1,234\"\n", real), FileError, "none for thousands");
  CHECK_REFUSED(table_of("yes,low\nno,low\nyes,high\n"), FileError, "1:1: expected a header of names");
  CHECK_REFUSED(table_of("a,n\nx,1\ny,2\nTotal,3\n\n"), FileError, "4:1: this looks like a row of totals");
  CHECK_REFUSED(table_of("a;n\nx;1\nSumme;1\n# checked;\n"), FileError, "3:1: this looks like a row of totals");
  CHECK_REFUSED(table_of("a b\nx y\ny y\ny x\n"), FileError, "1:1: cells are parted by");
  CHECK_REFUSED(table_of("a\tmass\nx\t779\nx\t1.485\n", real), FileError, "3:2: column 'mass' needs a number");
  CHECK_REFUSED(table_of("version\n1.1\n1.10\n"), FileError, "both '1.1' and '1.10'");
  CHECK_REFUSED(table_of("a,b\nx,#DIV/0!\n"), FileError, "2:2: column 'b' holds the spreadsheet error");
  CHECK_REFUSED(table_of("a\nkg\n1.5\n2\n3\n4\n5\n6\n7\n8\n"), FileError,
                "2:1: column 'a' is mostly numbers, but holds 'kg'");
  CHECK_REFUSED(table_of("weight\nx\n", {.ignored_columns = {"wieght"}}), FileError,
                "(did you mean 'weight'?)");
}

TEST_CASE("No case passes for a title or header, and no title for the header", "[io]") {
  CHECK_REFUSED(cases_of("true,\nwet,id\nfalse,1\n"), FileError, "1:1: this looks like a case");
  CHECK_REFUSED(cases_of("wett\nfalse\nwet\ntrue\n"), FileError, "2:1: this looks like a case");
  CHECK_REFUSED(table_of("1.5,7\n2.5,3\n2.5,4\n"), FileError, "1:1: expected a header of names");
  std::string rows;
  for (int row = 0; row < 5; ++row) rows += "x,1\ny,2\n";
  CHECK_REFUSED(table_of("Trial, phase 2\na,b\n" + rows), FileError, "2:1: this line looks like a header too");
  CHECK_NOTHROW(table_of("a,b\nz,1\n" + rows));
  CHECK_REFUSED(table_of("a,n,n\nx,1,2\n", {.weight_column = "n"}), FileError, "1:3: the weights 'n' have two");
}

TEST_CASE("Separators and decimal marks are told apart", "[io]") {
  CHECK(table_of("mass\n1,5\n2,25\nNA\n3\n") == table_of("mass\n1.5\n2.25\nNA\n3\n"));
  CHECK(table_of("sep=|\na|b\nx|y,z\n") == "a {x}b {y,z}{a=x, b=y,z}");

  HybridNetwork net;
  const auto size = net.add_variable("size", {"1,5", "2,5"});
  net.add_variable<double>("mass");
  for (const char* text : {"size,mass\n\"1,5\",1.234\n", "mass\n1,234\n0,5\n"}) {
    std::istringstream in{text};
    CHECK(CsvReader{in, net}.read().column(size.index() + 1).numbers(0)[0] == 1.234);
  }
}

namespace {

std::string rows_in(const Dataset& cases) {
  std::string all;
  for (std::size_t row = 0; row < cases.size(); ++row) all += printed(cases[row]);
  return all;
}

template <HasVariables Model>
Dataset read_against(const Model& model, const std::string& text, const CsvOptions& options = {}) {
  std::istringstream in{text};
  return CsvReader{in, model, "f.csv", options}.read();
}

}  // namespace

TEST_CASE("A binned variable takes numbers and labels", "[io]") {
  const std::vector ages{18.0, 18.5, 70.0, std::nan("")};
  const auto binned = [&](const Bins& bins) { return DatasetBuilder{}.add_numbers("age", ages, bins).build(); };
  const Dataset data = binned(Bins::at({18, 65}));
  CHECK(rows_in(data) == "{age=<=18}{age=18..65}{age=>65}{}");
  for (const char* text :
       {"age\n18\n18.5\n7e1\nn/a\n", "age\n<=18\n18,5\n>65\nNULL\n", "age\n-3\n18..65\n66\n?"})
    CHECK((read_against(data, text) == data));
  CHECK(rows_in(read_against(data, "age\n-9.0\n", {.missing = {"-9"}})) == "{}");
  CHECK_REFUSED(read_against(data, "age\nold\n"), FileError, "it takes a number, or <=18");
  CHECK_REFUSED(read_against(data, "age;\n1.234;\n"), FileError, "one decimal mark");

  CHECK((DatasetBuilder{}.add_reals("age", ages).build().matched_to(data) == data));
  CHECK(
      (DatasetBuilder{}.add_labels("age", std::vector{"18", "19", "70", ""}).build().matched_to(data) == data));
  CHECK_REFUSED(binned(Bins::of_equal_width(2)).matched_to(data), InvalidArgument, "holds '<=44'");
  CHECK_REFUSED(binned(-1), InvalidArgument, "at least one bin");
  CHECK(table_of("a\n1\n2\n", {.bins = {{"a", 2}}}) == "a {<=1, >1}{a=<=1}{a=>1}");
}

TEST_CASE("Markers of missing cells are no states, unless that is in doubt", "[io]") {
  CHECK(table_of("a\nNone\nN/A\nn/a\nna\nNULL\nno\n") == "a {None, no}{a=None}{}{}{}{}{a=no}");
  CHECK(table_of("a,b\nM,Yes\nNA,Null\nF,No\n") == "a {F, M}b {No, Yes}{a=M, b=Yes}{}{a=F, b=No}");
  CHECK_REFUSED(table_of("a\nK\nNa\nCl\n"), FileError,
                "3:1: 'Na' in column 'a' may be missing, or a state like 'K'");
  CHECK_REFUSED(table_of("a\nEU\nNA\nAS\n"), FileError, "a state like 'EU'");
  CHECK(table_of("a\nK\nNa\nNA\n", {.missing = {"NA"}}) == "a {K, Na}{a=K}{a=Na}{}");
  CHECK(table_of("a\nNA\n", {.missing = {""}}) == "a {NA}{a=NA}");
  CHECK(table_of("a,b\n1,-9.0\n-9,-\n2,.5\n", {.real_columns = {"b"}, .missing = {"-9", "-"}}) ==
        "a {1, 2}b {real}{a=1}{}{a=2, b=0.5}");
  CHECK_REFUSED(table_of("a\nNA\n", {.states = {{"a", {"K", "Na"}}}}), FileError, "or the state 'Na'");
  CHECK_REFUSED(table_of("a\nS\ns\n"), FileError, "merge them by declaring the states");

  BayesianNetwork net;
  net.add_variable("a", {"K", "Na"});
  CHECK(rows_in(read_against(net, "a\nNa\nn/a\nNull\n")) == "{a=Na}{}{}");
  CHECK_REFUSED(read_against(net, "a\nNA\n"), FileError, "or the state 'Na'");
  CHECK(rows_in(read_against(net, "a\nNA\nna\n", {.missing = {"NA"}})) == "{}{a=Na}");
}

TEST_CASE("Unknown labels can be left unobserved, and ids reach the answers", "[io]") {
  BayesianNetwork net;
  const auto port = net.add_variable("port", {"C", "S", "X"});
  net.set_cpt(port, {0.5, 0.5, 0.0});
  const std::string text = "id,port\n007,S\n\"a,b\",Belfast\n=1+1,X\nNA,Belfast\n";
  CHECK_REFUSED(read_against(net, text, {.id_column = "id"}), FileError, "unknown_labels");
  CHECK_REFUSED(read_against(net, "port\nS\n", {.id_column = "id"}), FileError, "which the header lacks");
  std::vector<UnknownLabel> unknown;
  const Dataset cases = read_against(net, text, {.id_column = "id", .unknown_labels = &unknown});
  REQUIRE(unknown.size() == 2);
  CHECK(unknown[1].row == 3);
  CHECK(printed(unknown[1]) == "line 5: variable 'port' has no state 'Belfast'");
  CHECK(cases.select(std::vector<std::size_t>{3}).matched_to(net).ids() == std::vector<std::string>{"NA"});
  CHECK(JunctionTree{net}.mpe(cases).cases.ids() == cases.ids());

  std::ostringstream copy;
  CsvWriter{copy, net, "id"}.write(cases);
  CHECK((read_against(net, copy.str(), {.id_column = "id"}) == cases));
  const JunctionTree engine{net};
  std::ostringstream out;
  write_csv(out, engine.infer(cases), cases);
  CHECK(out.str() ==
        "id,port,P(port=C),P(port=S),P(port=X)\n007,S,0,1,0\n\"a,b\",C,0.5,0.5,0\n'=1+1,,,,\nNA,C,0.5,0.5,0\n");
}

TEST_CASE("GeNIe's diagnostic roles are matched to a model", "[io]") {
  const std::string text = R"(<smile><nodes><cpt id="wear"><state id="low"/></cpt>
    <cpt id="pump" diagtype="target"><state id="ok" fault="false"/><state id="leaks" fault="true"/></cpt>
    <noisymax id="noise" diagtype="observation"><parents>pump</parents></noisymax></nodes><extensions/></smile>)";
  BayesianNetwork net;
  const auto pump = net.add_variable("pump", {"ok", "leaks"});
  CHECK_REFUSED(parse_diagnosis_roles(text, net), FileError, "'noise'");
  const auto noise = net.add_variable("noise", 2);
  const DiagnosisRoles roles = parse_diagnosis_roles(text, net);
  REQUIRE((roles.targets.size() == 1 && roles.faults.size() == 1 && roles.observations.size() == 1));
  CHECK((roles.targets[0] == pump && roles.faults[0].state == 1 && roles.observations[0] == noise));
  CHECK_REFUSED(parse_diagnosis_roles("network a {}", net), FileError, "only XDSL");
}
