#include <sys/wait.h>

#include <nlohmann/json.hpp>
#include <sepset/io/file.hpp>

#include "support/files.hpp"
#include "support/testing.hpp"

using namespace testing;

namespace {

const std::string asia = "'" SEPSET_EXAMPLES "/asia.bif' ";

struct Run {
  int status;
  std::string output;
  std::string errors;

  [[nodiscard]] nlohmann::json json(int line = 0) const {
    std::istringstream in{output};
    nlohmann::json value;
    for (; line >= 0; --line) in >> value;
    return value;
  }
};

Run run(const std::string& arguments) {
  const ScratchFolder folder;
  const std::string output = (folder.path() / "output").string();
  const std::string errors = (folder.path() / "errors").string();
  const int status =
      std::system(("'" SEPSET_PROGRAM "' " + arguments + " >'" + output + "' 2>'" + errors + "'").c_str());
  return {WEXITSTATUS(status), sepset::io::read_file(output), sepset::io::read_file(errors)};
}

}  // namespace

TEST_CASE("The program answers each task with each engine", "[cli]") {
  for (const char* engine : {"jt", "ve"}) {
    const std::string query = "infer -e asia=true " + asia + "-e dyspnoea=true --json --engine " + engine;
    // Lauritzen and Spiegelhalter's posteriors.
    const auto marginals = run(query).json();
    CHECK(marginals["status"] == "ok");
    CHECK(marginals["exact"] == true);
    CHECK(marginals["marginals"]["tuberculosis"]["true"].get<double>() == Near{0.088, 5e-3});
    CHECK(marginals["marginals"]["asia"]["true"] == 1);
    CHECK(run(query + " --query cancer").json()["marginals"].size() == 1);
    CHECK(run(query + " --task pr").json()["log_evidence"].get<double>() == Near{marginals["log_evidence"]});
    const auto best = run(query + " --task mpe").json();
    CHECK(best["assignment"]["bronchitis"] == "true");
    CHECK(best["log_value"].get<double>() == Near{std::log(0.01 * 0.5 * 0.95 * 0.9 * 0.6 * 0.95 * 0.8)});
  }
  CHECK(run("infer " + asia + "--query smoker").output == Containing{"  smoker  false 0.5  true 0.5\n"});
  CHECK(run("info " + asia + "--json").json()["cost"]["width"] == 2);
}

TEST_CASE("The program reaches every approximate engine, and labels its answers", "[cli]") {
  const std::string query = "infer -e asia=true " + asia + "-e dyspnoea=true --json --engine ";
  const auto exact = run(query + "jt").json();
  for (const char* engine :
       {"bp", "trw", "wmb", "mf", "gibbs", "logic", "lw", "sis", "aisbn", "epis", "annealed"}) {
    CAPTURE(engine);
    const auto answer = run(query + engine).json();
    CHECK(answer["exact"] == (engine == std::string{"wmb"}));
    CHECK(answer["converged"] == true);
    CHECK(!answer.contains("log_evidence"));
    CHECK(answer["marginals"]["bronchitis"]["true"].get<double>() ==
          Near{exact["marginals"]["bronchitis"]["true"], 0.25});
    CHECK(run(query + engine + " -e either=false -e cancer=true").json()["status"] == "impossible");
  }
  CHECK(run(query + "mf --task pr").json()["log_partition_lower_bound"] < exact["log_evidence"]);
  CHECK(run(query + "trw --task pr").json()["log_partition_upper_bound"] > exact["log_evidence"]);
  CHECK(run(query + "gibbs --query smoker --samples 100").json()["standard_errors"].size() == 1);
  const auto best = run(query + "jt --task mpe").json();
  for (const char* engine : {"bp --task mpe", "trws", "icm", "sa", "expansion"})
    CHECK(run(query + engine).json()["assignment"] == best["assignment"]);
  CHECK(run(query + "cut").errors == Containing{"a graph cut cannot express the factor over"});
  CHECK(run(query + "gibbs --task pr").status == 2);
  CHECK(run(query + "jt --samples 5").errors == Containing{"does not go with engine jt"});
}

TEST_CASE("The program answers marginal MAP and the k best, and draws", "[cli]") {
  const std::string query = "infer " + asia + "--json -e dyspnoea=true ";
  const auto map = run(query + "--task mmap --query bronchitis").json();
  const auto marginals = run(query).json();
  CHECK(map["assignment"] == nlohmann::json{{"bronchitis", "true"}});
  CHECK(map["log_value"].get<double>() ==
        Near{marginals["log_evidence"].get<double>() +
             std::log(marginals["marginals"]["bronchitis"]["true"].get<double>())});
  CHECK(run(query + "--task mmap").status == 2);
  const auto ranked = run(query + "--task mpe --best 3").json()["best"];
  CHECK(ranked[0]["assignment"] == run(query + "--task mpe").json()["assignment"]);
  CHECK(ranked[2]["log_value"] < ranked[1]["log_value"]);

  const ScratchFolder folder;
  const std::string picture = folder.write("picture.dot", "old");
  CHECK(run("draw " + asia + "-e either=false -e cancer=true -o " + picture).errors ==
        Containing{"probability zero"});
  CHECK(sepset::io::read_file(picture) == "old");
  CHECK(run("draw " + asia + "-e dyspnoea=true -o " + picture).status == 0);
  CHECK(sepset::io::read_file(picture) == Containing{"83.4%"});
  CHECK(run("draw " + asia + "-o picture.jpg").status == 2);
  const std::string svg = (folder.path() / "picture.svg").string();
  const Run drawn = run("draw " + asia + "--tree -o " + svg);
  CHECK((drawn.status == 0 ? sepset::io::read_file(svg) : drawn.errors) ==
        Containing{drawn.status == 0 ? "either </text>" : "needs Graphviz"});
}

TEST_CASE("The program learns a network, and reads it back", "[cli]") {
  const ScratchFolder folder;
  const std::string cases = folder.write("cases.csv", "id,a,b\n1,x,u\n2,x,u\n3,x,u\n4,y,v\n5,y,v\n6,y,v\n");
  const std::string model = (folder.path() / "model.sepset").string();
  const std::string learn = "learn " + cases + " -o " + model + " --ignore id --json ";
  for (const char* search : {"order", "hc", "tabu", "ges", "pc", "mmhc", "exact", "chow-liu"}) {
    const auto learned = run(learn + "--search " + search).json();
    CHECK(learned["arcs"].size() == 1);
    CHECK(learned["score"].get<double>() == Near{6 * std::log(0.5) - 1.5 * std::log(6.0)});
  }
  CHECK(run(learn + "--require b:a --prior 1").json()["arcs"][0] == nlohmann::json::array({"b", "a"}));
  CHECK(run("infer " + model + " -e b=u --json").json()["marginals"]["a"]["x"].get<double>() == Near{0.8});
  const std::string gappy = folder.write("gappy.csv", "a,b\nx,u\n,v\ny,v\n");
  CHECK(run("learn " + gappy + " -o " + model + " --structure " + model + " --json").json()["em_iterations"] >
        1);
  CHECK(run("learn " + cases + " -o " + cases).status == 2);
}

TEST_CASE("The program goes on after an impossible case", "[cli]") {
  const ScratchFolder folder;
  const Run cases = run("infer " + asia + "--json --cases " +
                        folder.write("cases.csv", "cancer,either\ntrue,false\ntrue,\n"));
  CHECK(cases.status == 0);
  CHECK(cases.json(0) == nlohmann::json{{"status", "impossible"}, {"exact", true}, {"log_evidence", nullptr}});
  CHECK(cases.json(1)["marginals"]["either"]["true"] == 1);
}

TEST_CASE("The program reads UAI evidence, and names that hold '='", "[cli]") {
  const ScratchFolder folder;
  const Run uai = run("infer --json " + folder.write("m.uai", "MARKOV 2 2 2 1 2 0 1 4 1 2 3 4") + " --evid " +
                      folder.write("e", "1 0 1"));
  CHECK(uai.json()["log_partition"].get<double>() == Near{std::log(7)});
  const std::string odd = folder.write(
      "m.bif", R"(variable a=b { type discrete [2] { >=1, x\y }; } probability (a=b) { table .25 .75; })");
  CHECK(run("infer --json " + odd + " -e 'a=b=>=1'").json()["marginals"]["a=b"] ==
        nlohmann::json{{">=1", 1}, {"x\\y", 0}});
}

TEST_CASE("The program samples what it can read back, and converts", "[cli]") {
  const ScratchFolder folder;
  const std::string cases = folder.write("cases.csv", "old");
  CHECK(run("sample " + asia + "-n 5000 --seed 1 -e cancer=true -e either=false -o " + cases).status == 1);
  CHECK(sepset::io::read_file(cases) == "old");
  REQUIRE(run("sample " + asia + "-n 5000 --seed 1 -e xray=true -o " + cases).status == 0);
  CHECK(run("sample " + asia + "-n 1 -o " + folder.write("model.bif", "")).status == 2);
  const Run scored = run("infer " + asia + "--json --task pr -e xray=true --cases " + cases);
  CHECK(std::count(scored.output.begin(), scored.output.end(), '\n') == 5000);
  CHECK(scored.output.find("impossible") == std::string::npos);
  CHECK(run("infer " + asia + "--json -e xray=false --cases " + cases).json(4999)["status"] == "impossible");

  const std::string copy = (folder.path() / "copy.bif").string();
  REQUIRE(run("convert " + asia + copy).status == 0);
  CHECK(run("infer --json " + copy).output == run("infer --json " + asia).output);
}

TEST_CASE("The program's exit status tells refusal from misuse", "[cli]") {
  const Run unknown = run("infer " + asia + "-e smoker=often");
  CHECK(unknown.status == 1);
  CHECK(unknown.output.empty());
  CHECK(unknown.errors == "sepset: variable 'smoker' has no state 'often'; its states are false, true\n");
  CHECK(run("infer " + asia + "--memory 0.1KiB").errors == Containing{"over the memory limit of 102 bytes"});
  CHECK(run("infer " + asia + "-e asia=true -e asia=false").status == 1);
  CHECK(run("info absent.bif").status == 1);
  for (const std::string& misuse :
       {std::string{"infer"}, "infer " + asia + "-e smoker", "infer " + asia + "--task all"})
    CHECK(run(misuse).status == 2);
  CHECK(run("--help").status == 0);
}

TEST_CASE("The program learns from a mixed table, and answers on the result", "[cli]") {
  const ScratchFolder folder;
  const std::string truth = folder.write(
      "truth.sepset",
      "sepset 1 gaussian_network variable \"on\" 2 [ \"no\" \"yes\" ] real \"heat\" 1 table [ 0 ] [ 0.5 0.5 ] "
      "cpd [ 0 1 ] [ 0 ] [ ] [ 1 ] [ 2 ] [ ] [ 1 ] end");
  const auto exact = run("infer " + truth + " -e heat=1.5 --json").json();
  CHECK(exact["marginals"]["on"]["yes"].get<double>() == Near{1 / (1 + std::exp(-1))});
  CHECK(run("infer " + truth + " --json").json()["marginals"]["heat"]["variance"].get<double>() == Near{2});
  CHECK(run("infer " + truth + " -e heat=warm").errors == Containing{"'heat' is real"});
  const std::string cases = (folder.path() / "cases.csv").string();
  const std::string learned = (folder.path() / "learned.sepset").string();
  REQUIRE(run("sample " + truth + " -n 2000 -o " + cases).status == 0);
  CHECK(run("learn " + cases + " --json -o " + learned).json()["arcs"].dump() == R"([["on","heat"]])");
  CHECK(run("infer " + learned + " -e on=yes --task mpe --json").json()["assignment"]["heat"].get<double>() ==
        Near{2, 0.05});
  CHECK(run("learn " + cases + " -o " + learned + ".bif").errors == Containing{"only a .sepset or .net file"});
}

TEST_CASE("The program converts between formats, and says what they lose", "[cli]") {
  const ScratchFolder folder;
  const std::string uai = (folder.path() / "asia.uai.gz").string();
  CHECK(run("convert " + asia + uai).errors == Containing{"note: UAI has no names"});
  const std::string result = (folder.path() / "answer").string();
  const std::string query = folder.write("query", "2 3 0");
  REQUIRE(run("infer " + uai + " -e 0=1 --query-file " + query + " --result " + result).status == 0);
  CHECK(sepset::io::read_file(result) == "MMAP\n2 3 0 0 1\n");
  REQUIRE(run("infer " + uai + " -e 0=1 --task pr --result " + result).status == 0);
  CHECK(std::stod(sepset::io::read_file(result).substr(3)) == Near{-2});
  CHECK(run("infer '" SEPSET_TESTS "/io/samples/hybrid.net' --json")
            .json()["marginals"]["Heat"]["mean"]
            .get<double>() == Near{12});
}

TEST_CASE("The program takes raw cases for a binned model", "[cli]") {
  const ScratchFolder folder;
  const std::string train = folder.write("train.csv", "age,ill\n10,no\n20,no\n30,yes\n40,yes\n");
  const std::string model = (folder.path() / "model.bif").string();
  REQUIRE(run("learn " + train + " --bins age=2 --require age:ill -o " + model).status == 0);
  REQUIRE(run("learn " + train + " --structure " + model + " -o " + model).status == 0);
  CHECK(run("infer " + model + " -e age=29 --json").json()["marginals"]["ill"]["yes"] == 1);
  const std::string query = "infer " + model + " --json --id n --missing . --cases " +
                            folder.write("new.csv", "n,age,ill\n01,.,no\n02,29,maybe\n");
  CHECK(run(query).errors == Containing{"--unknown-as-missing"});
  const Run lenient = run(query + " --unknown-as-missing");
  CHECK(lenient.errors == Containing{"line 3: variable 'ill' has no state 'maybe'"});
  CHECK(lenient.json(1)["id"] == "02");
  CHECK(lenient.json(1)["marginals"]["ill"]["yes"] == 1);
}
