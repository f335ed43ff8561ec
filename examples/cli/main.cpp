// The sepset program. Exit status: 0 answered, 1 refused, 2 usage.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>
#include <sepset/io/model_format.hpp>

#include "commands.hpp"
#include "engines.hpp"

namespace {

std::string check_count(const std::string& text) {
  return text.find_first_not_of("0123456789") == std::string::npos && !text.starts_with("0")
             ? ""
             : "give a positive whole number in digits";
}

std::string check_written_format(const std::string& path) {
  try {
    return sepset::format_of(path) == sepset::ModelFormat::dsc ? "DSC is only read" : "";
  } catch (const sepset::FileError& error) {
    return error.what();
  }
}

/// Also gives the task its default.
void check_against_engine(const CLI::App& command, cli::Arguments& arguments) {
  const cli::EngineEntry& engine =
      *std::find_if(cli::engines.begin(), cli::engines.end(),
                    [&](const cli::EngineEntry& entry) { return entry.name == arguments.engine; });
  if (arguments.task.empty())
    arguments.task = !arguments.query_file.empty() ? "mmap" : engine.tasks.substr(0, 3);
  if (engine.tasks.find(arguments.task) == std::string_view::npos)
    throw CLI::ValidationError("--task",
                               "engine " + arguments.engine + " answers only: " + std::string{engine.tasks});
  for (const char* const option :
       {"--seconds", "--iterations", "--samples", "--damping", "--restarts", "--best", "--operations"}) {
    if (command.count(option) > 0 && engine.options.find(option) == std::string_view::npos)
      throw CLI::ValidationError(option, "it does not go with engine " + arguments.engine);
  }
  const bool has_targets = !arguments.targets.empty() || !arguments.query_file.empty();
  if (!arguments.result_file.empty() && (arguments.best || (has_targets && arguments.task == "mar")))
    throw CLI::ValidationError("--result", "it holds the marginals of all variables, or one assignment");
  if (has_targets && arguments.task != "mar" && arguments.task != "mmap")
    throw CLI::ValidationError("--query", "it goes only with --task mar or mmap");
  if (!has_targets && arguments.task == "mmap")
    throw CLI::ValidationError("--task mmap", "name its variables with --query");
  if (arguments.best && arguments.task != "mpe")
    throw CLI::ValidationError("--best", "it goes only with --task mpe");
}

void add_query_options(CLI::App& command, cli::Arguments& arguments) {
  const auto has_equals = [](const std::string& text) {
    return text.find('=') == std::string::npos ? "write it as NAME=STATE" : "";
  };
  const std::map<std::string, double> units{{"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
                                            {"tb", 1e12},    {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
                                            {"tib", 0x1p40}, {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30}};
  command
      .add_option("-e,--evidence", arguments.observations,
                  "An observation, added to every case; for a binned variable, also a number; for a real one, "
                  "numbers between commas")
      ->type_name("NAME=STATE")
      ->allow_extra_args(false)
      ->check(has_equals);
  command
      .add_option_function<double>(
          "--memory", [&](double bytes) { arguments.memory = bytes; },
          "The most that a query may use (default: 4GiB, and for wmb 64MiB)")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check([](const std::string& text) {
        return std::stod(text) >= 1 && std::stod(text) < 1e18 ? "" : "give a size such as 500MiB";
      })
      ->type_name("SIZE");
  command.add_option("--threads", arguments.threads, "Default: all");
  command.add_option("--seed", arguments.seed, "For samples, and for the search over elimination orders");
}

/// `source` is the option without which no cases are read against a model.
void add_cell_options(CLI::App& command, CLI::Option* source, cli::Arguments& arguments) {
  command
      .add_option("--missing", arguments.missing,
                  "What marks a missing cell, instead of NA, N/A, null, NaN and ?; '' for only empty ones")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  command
      .add_flag("--unknown-as-missing", arguments.takes_unknown_as_missing,
                "Leave a cell unobserved, with a note, if the model lacks its label")
      ->needs(source);
}

void add_infer_options(CLI::App& command, cli::Arguments& arguments) {
  CLI::Option* const evid =
      command.add_option("--evid", arguments.evidence_file, "A UAI evidence file")->type_name("FILE");
  command.add_option("--cases", arguments.cases_file, "A CSV file with a case in each row")
      ->type_name("CSV")
      ->excludes(evid);
  command.add_option("--query", arguments.targets, "A variable whose marginal is wanted (default: all)")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--query-file", arguments.query_file, "A UAI query file, for marginal MAP")
      ->type_name("FILE")
      ->excludes("--query");
  command.add_option("--result", arguments.result_file, "Also write one case's answer as a UAI result file")
      ->type_name("FILE")
      ->excludes("--cases");
  command
      .add_option("--task", arguments.task,
                  "Marginals (the default), probability of the evidence, most probable explanation, or "
                  "marginal MAP of the --query variables")
      ->check(CLI::IsMember({"mar", "pr", "mpe", "mmap"}));
  command.add_option("--best", arguments.best, "With --task mpe, list this many assignments")
      ->check(check_count);
  command
      .add_option(
          "--operations", arguments.operations,
          "The most multiply-adds for a query that takes several passes to fit the memory (default: 2e11)")
      ->check(CLI::NonNegativeNumber);
  std::vector<std::string> names;
  std::string list = "Engines, with their tasks and options:";
  for (const cli::EngineEntry& engine : cli::engines) {
    list += "\n  " + names.emplace_back(engine.name) + std::string(11 - engine.name.size(), ' ');
    list.append(engine.title).append(": ").append(engine.tasks).append(" ").append(engine.options);
  }
  command.footer(list);
  command.add_option("--engine", arguments.engine, "One of those below (default: jt, which is exact)")
      ->check(CLI::IsMember(names).description(""))
      ->type_name("NAME");
  command
      .add_option("--seconds", arguments.seconds,
                  "Stop each case after this long; a sampler goes on until then")
      ->check(CLI::PositiveNumber);
  command.add_option("--iterations", arguments.iterations, "The most iterations, or the sweeps of annealing")
      ->check(check_count);
  command.add_option("--samples", arguments.samples, "For Gibbs sampling, in each of four chains")
      ->check(check_count);
  command.add_option("--damping", arguments.damping, "The share of the old message to keep, below 1");
  command.add_option("--restarts", arguments.restarts, "Further runs from random starts");
  command.add_option("--ignore", arguments.ignored_columns, "A column of the cases that is no variable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--id", arguments.id_column, "The column that names each case in the answers")
      ->type_name("NAME")
      ->needs("--cases");
  add_cell_options(command, command.get_option("--cases"), arguments);
}

void add_learn_options(CLI::App& command, cli::Arguments& arguments) {
  const auto is_arc = [](const std::string& text) {
    return text.find(':') == std::string::npos ? "write it as PARENT:CHILD" : "";
  };
  const auto is_binning = [](const std::string& text) {
    const std::size_t split = text.rfind('=');
    return split == std::string::npos || split + 1 == text.size() || text.size() - split > 5
               ? "write it as NAME=COUNT"
               : check_count(text.substr(split + 1));
  };
  command.add_option("data", arguments.cases_file, "A CSV file with a column for each variable")
      ->type_name("CSV")
      ->required();
  command.add_option("-o", arguments.output, "The model to write, in any format that convert writes")
      ->type_name("MODEL")
      ->required()
      ->check(check_written_format);
  CLI::Option* const structure =
      command.add_option("--structure", arguments.model, "Fit the tables of this network's graph")
          ->type_name("MODEL");
  for (CLI::Option* const option :
       {command.add_option("--search", arguments.search, "Default: order")
            ->check(CLI::IsMember({"order", "hc", "tabu", "ges", "pc", "mmhc", "exact", "chow-liu"})),
        command.add_option("--max-parents", arguments.max_parents, "The most that a variable may have"),
        command.add_option("--max-given", arguments.max_given,
                           "For pc and mmhc: the most variables that a test conditions on"),
        command.add_option("--require", arguments.required, "An arc that the graph must have")
            ->type_name("PARENT:CHILD")
            ->check(is_arc),
        command.add_option("--forbid", arguments.forbidden, "One that it must not have")
            ->type_name("PARENT:CHILD")
            ->check(is_arc),
        command
            .add_option("--bins", arguments.bins, "Cut a numeric column into intervals of equally many rows")
            ->type_name("NAME=COUNT")
            ->check(is_binning),
        command.add_option("--states", arguments.states, "Declare a column's states, in order")
            ->type_name("NAME=A,B,...")
            ->check([](const std::string& text) {
              return text.find('=') == std::string::npos ? "write it as NAME=A,B,..." : "";
            }),
        command.add_flag("--keep-case", arguments.keeps_case,
                         "Labels that differ in letter case are different states"),
        command
            .add_option("--real", arguments.real_columns,
                        "A column of numbers to keep real, though it has few values")
            ->type_name("NAME"),
        command
            .add_option("--weights", arguments.weight_column, "The column that says how much each row counts")
            ->type_name("NAME")}) {
    option->excludes(structure)->allow_extra_args(false);
  }
  command.add_option("--score", arguments.score, "Default: bic")
      ->check(CLI::IsMember({"bic", "aic", "loglik", "k2", "bdeu", "bge"}));
  command.add_option("--prior", arguments.prior, "Added to every cell's count (default: 0)")
      ->check(CLI::Range(0.0, 1e12));
  command.add_option("--ignore", arguments.ignored_columns, "A column that is no variable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_cell_options(command, structure, arguments);
  command.add_option("--restarts", arguments.restarts, "Further runs of EM from random tables");
  command.add_option("--threads", arguments.threads, "Default: all");
  command.add_option("--seed", arguments.seed, "For the search, and for EM");
}

void run(const cli::Arguments& arguments) {
  if (arguments.command == "learn") return cli::learn(arguments);
  cli::ModelFile file{arguments.model};
  if (cli::is_real_model(file)) return cli::run_on_real_model(file, arguments);
  if (arguments.command == "info") return cli::info(file, arguments);
  if (arguments.command == "sample") return cli::sample(file, arguments);
  if (arguments.command == "draw") return cli::draw(file, arguments);
  if (arguments.command == "convert") return cli::convert(file, arguments);
  arguments.engine == "jt" || arguments.engine == "ve" ? cli::infer(file, arguments)
                                                       : cli::approximate(file, arguments);
}

}  // namespace

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  cli::Arguments arguments;
  CLI::App app{"Inference and learning in probabilistic graphical models", "sepset"};
  app.set_version_flag("--version", SEPSET_VERSION);
  app.require_subcommand(1);
  CLI::App* const infer = app.add_subcommand("infer", "Answer a query");
  CLI::App* const info = app.add_subcommand("info", "Describe a model, and the cost of inference on it");
  CLI::App* const sample = app.add_subcommand("sample", "Draw cases from a model, given any evidence");
  CLI::App* const convert = app.add_subcommand(
      "convert",
      "Write a model as .sepset, .bif, .xml, .net, .xdsl, .uai or .fg, or as a static C++ model in .hpp");
  CLI::App* const draw = app.add_subcommand("draw", "Draw a model, with posterior bars if there is evidence");
  for (CLI::App* const command : {infer, info, sample, convert, draw}) {
    command
        ->add_option("model", arguments.model,
                     "A .sepset, .bif, .xml, .net, .xdsl, .dsc, .uai or .fg file, or such a .gz")
        ->type_name("FILE")
        ->required();
  }
  CLI::App* const learn = app.add_subcommand("learn", "Learn a Bayesian network from cases");
  add_learn_options(*learn, arguments);
  for (CLI::App* const command : {infer, info, learn})
    command->add_flag("--json", arguments.json, "Print a JSON object on each line");
  for (CLI::App* const command : {infer, sample, draw}) add_query_options(*command, arguments);
  add_infer_options(*infer, arguments);
  sample->add_option("-n", arguments.count, "The number of cases")->required()->check(check_count);
  sample->add_option("-o", arguments.output, "The file to write")
      ->type_name("CSV")
      ->required()
      ->check([](const std::string& path) {
        const std::string extension = CLI::detail::to_lower(sepset::io::extension_of(path));
        return check_written_format(path).empty() || extension == ".dsc" || extension == ".tsv" ||
                       extension == ".xlsx"
                   ? "that is another format's name, and samples are CSV"
                   : "";
      });
  draw->add_option("-o", arguments.output, "A .dot file, or with Graphviz a .svg or .png")
      ->type_name("PICTURE")
      ->required()
      ->check([](const std::string& path) {
        const std::string extension = CLI::detail::to_lower(std::filesystem::path{path}.extension().string());
        return extension == ".dot" || extension == ".gv" || extension == ".svg" || extension == ".png"
                   ? ""
                   : "its extension must be .dot, .gv, .svg or .png";
      });
  CLI::Option* const bars =
      draw->add_flag("--bars", arguments.draws_bars, "Draw the bars without evidence too");
  draw->add_flag("--tree", arguments.draws_tree, "Draw the junction tree instead")
      ->excludes(bars)
      ->excludes("-e");
  convert->add_option("output", arguments.output, "The file to write")->type_name("FILE")->required();

  try {
    app.parse(argc, argv);
    if (infer->parsed()) check_against_engine(*infer, arguments);
    if (learn->parsed() && arguments.search == "chow-liu" &&
        learn->count("--require") + learn->count("--forbid") + learn->count("--max-parents") > 0)
      throw CLI::ValidationError("--search chow-liu", "it takes no constraints");
    arguments.command = app.get_subcommands().front()->get_name();
    run(arguments);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "sepset: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "sepset: " << error.what() << '\n';
  }
  return 1;
}
