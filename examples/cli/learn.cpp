// `sepset learn`.

#include <chrono>
#include <sstream>

#include "outputs.hpp"

namespace cli {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// One score type at run time, so that each search is compiled once.
class NamedScore {
 public:
  explicit NamedScore(const std::string& name)
      : kind_(name == "bic"    ? Kind::bic
              : name == "aic"  ? Kind::aic
              : name == "k2"   ? Kind::k2
              : name == "bdeu" ? Kind::bdeu
              : name == "bge"  ? Kind::bge
                               : Kind::likelihood) {}

  double operator()(const sepset::FamilyCounts& family) const {
    if (kind_ == Kind::k2) return sepset::K2{}(family);
    if (kind_ == Kind::bdeu) return sepset::BDeu{}(family);
    const double likelihood = sepset::LogLikelihood{}(family);
    return likelihood - penalty(family.parameters(), family.rows);
  }
  [[nodiscard]] double of_regression(const sepset::FamilyRegression& family, double rows) const {
    if (kind_ == Kind::bge) return sepset::BGe{}.of_regression(family, rows);
    return sepset::LogLikelihood::of_regression(family, rows) - penalty(family.parameters(), rows);
  }
  [[nodiscard]] double penalty(double parameters, double rows) const {
    return kind_ == Kind::bic ? sepset::Bic::penalty(parameters, rows) : kind_ == Kind::aic ? parameters : 0;
  }

  [[nodiscard]] bool is_bayesian() const {
    return kind_ == Kind::k2 || kind_ == Kind::bdeu || kind_ == Kind::bge;
  }
  [[nodiscard]] bool takes(const sepset::Variable<>& variable) const {
    return !is_bayesian() || variable.is_real() == (kind_ == Kind::bge);
  }

 private:
  enum class Kind : std::uint8_t { likelihood, aic, bic, k2, bdeu, bge };
  Kind kind_;
};

struct NamedSearch {
  std::string name;
  NamedScore score;
  sepset::SearchOptions options;

  [[nodiscard]] sepset::Dag learn(const sepset::Dataset& data) const {
    using namespace sepset;
    if (name == "hc") return HillClimbing{score, options}.learn(data);
    if (name == "tabu") return TabuSearch{score, options}.learn(data);
    if (name == "ges") return member_of(Ges{score, options}.learn(data), data);
    if (name == "pc") return member_of(PcStable{GSquared{}, options}.learn(data), data);
    if (name == "mmhc") return Mmhc{score, options}.learn(data);
    if (name == "exact") return ExactSearch{score, options}.learn(data);
    if (name == "chow-liu") return ChowLiu{options.threads}.learn(data);
    return OrderSearch{score, options}.learn(data);
  }
};

/// Names may hold the separator themselves, so the split is where both sides are variables.
sepset::Constraints::Arcs parse_arcs(const std::vector<std::string>& texts, const sepset::Registry& variables) {
  sepset::Constraints::Arcs arcs;
  for (const std::string& text : texts) {
    std::size_t split = text.find(':');
    for (std::size_t at = split; at != std::string::npos; at = text.find(':', at + 1)) {
      if (variables.find(text.substr(0, at)) != sepset::no_index &&
          variables.find(text.substr(at + 1)) != sepset::no_index)
        split = at;
    }
    arcs.emplace_back(text.substr(0, split), text.substr(split + 1));
  }
  return arcs;
}

sepset::Dataset read_table(const Arguments& arguments) {
  sepset::TableOptions options{.ignored_columns = arguments.ignored_columns,
                               .weight_column = arguments.weight_column,
                               .real_columns = arguments.real_columns,
                               .keeps_case = arguments.keeps_case,
                               .missing = arguments.missing};
  for (const std::string& text : arguments.bins)
    options.bins[text.substr(0, text.rfind('='))] = std::stoul(text.substr(text.rfind('=') + 1));
  for (const std::string& text : arguments.states) {
    std::istringstream labels{text.substr(text.find('=') + 1)};
    for (std::string label; std::getline(labels, label, ',');)
      options.states[text.substr(0, text.find('='))].push_back(label);
  }
  return sepset::read_csv(arguments.cases_file, options);
}

template <typename Network>
void print_result(const Network& net, Json report, bool as_json) {
  for (const sepset::Variable<>& child : net.variables()) {
    for (const sepset::Variable<>& parent : net.parents(child)) {
      if (as_json) report["arcs"].push_back(Json::array({parent.name(), child.name()}));
      if (!as_json) std::cout << parent.name() << " -> " << child.name() << '\n';
    }
  }
  if (!as_json) report["arcs"] = net.graph().arc_count();
  print(report, as_json);
}

class Learning {
 public:
  explicit Learning(const Arguments& arguments) : arguments_(arguments), score_{arguments.score} {}

  void run() {
    using namespace sepset;
    CaseReading reading{arguments_};
    const auto refit = [&](const auto& structure) {
      const Dataset data = accept(read_csv(arguments_.cases_file, structure, reading.options()));
      reading.finish();
      finish(fit(structure, data, Dirichlet{arguments_.prior}, options_), data);
    };
    if (!arguments_.model.empty()) {
      const ModelFile file{arguments_.model};
      return is_real_model(file) ? refit(parse_hybrid_network(file.text, file.format, file.path))
                                 : refit(io::parse_network<double>(file.text, file.format, file.path));
    }

    const Dataset data = accept(read_table(arguments_));
    const Constraints constraints{parse_arcs(arguments_.required, data.variables()),
                                  parse_arcs(arguments_.forbidden, data.variables()),
                                  {},
                                  arguments_.max_parents.value_or(no_index)};
    const NamedSearch search{arguments_.search,
                             score_,
                             {.constraints = constraints,
                              .max_given = arguments_.max_given,
                              .seed = arguments_.seed,
                              .threads = arguments_.threads,
                              .progress = options_.progress}};
    if (data.variables().has_reals())
      return finish(learn_network<HybridNetwork>(data, search, Dirichlet{arguments_.prior}, options_), data);
    const Dag dag = StructuralEm{search, {.seed = arguments_.seed, .threads = arguments_.threads}}.learn(data);
    finish(fit(network_of(dag, data), data, Dirichlet{arguments_.prior}, options_), data);
  }

 private:
  sepset::Dataset accept(sepset::Dataset data) {
    if (data.size() == 0) throw sepset::FileError(arguments_.cases_file + " holds no cases");
    for (const sepset::Variable<>& variable : data.variables()) {
      if (!score_.takes(variable))
        throw sepset::InvalidArgument("--score " + arguments_.score + " does not take the " +
                                      (variable.is_real() ? "real" : "discrete") + " column '" +
                                      variable.name() + "'; bic takes both kinds");
      if (variable.is_real() && format_ != sepset::ModelFormat::sepset && format_ != sepset::ModelFormat::net)
        throw sepset::InvalidArgument("column '" + variable.name() +
                                      "' is real, which only a .sepset or .net file can hold; or use --bins");
    }
    if (const sepset::Index first = data.first_incomplete_variable(); first != sepset::no_index)
      std::cerr << "sepset: note: cells such as empty ones and NA count as missing, first in column '"
                << data.variables()[first].name() << "'\n";
    read_seconds_ = seconds_since(std::exchange(start_, Clock::now()));
    return data;
  }

  bool show(const sepset::Progress& done) {
    if (seconds_since(start_) <= next_shown_) return true;
    progress_.show(done.iteration, "steps");
    next_shown_ += 0.2;
    return true;
  }

  template <typename Network>
  void finish(const Network& net, const sepset::Dataset& data) {
    const double learn_seconds = seconds_since(start_);
    progress_.clear();
    write_noting_losses(net, arguments_);
    for (const sepset::UnseenRows& rows : fitted_.unseen) {
      const bool is_real = rows.variable.is_real();
      std::cerr << "sepset: note: " << (is_real ? "too few cases have " : "no case has ") << rows.count
                << " of the parents' configurations of '" << rows.variable.name() << "', such as ("
                << rows.first << "); those "
                << (is_real ? "take the regression on all cases\n" : "rows are uniform\n");
    }
    if (!fitted_.converged)
      std::cerr << "sepset: note: EM had not converged after " << fitted_.iterations << " iterations\n";
    // With missing cells, or vectors, only the scores that are a penalised likelihood have a closed form.
    const bool has_vectors = std::any_of(net.variables().begin(), net.variables().end(),
                                         [](const auto& variable) { return variable.dimension() > 1; });
    Json value = nullptr;
    if (fitted_.iterations == 0 && !has_vectors) {
      value = sepset::score_of(net.graph(), data, score_);
    } else if (!score_.is_bayesian()) {
      value = log_likelihood(sepset::JunctionTree{net}, data) -
              score_.penalty(parameters_of(net), data.total_weight());
    }
    print_result(net,
                 {{"arcs", Json::array()},
                  {"score", value},
                  {"em_iterations", fitted_.iterations},
                  {"seconds", {{"read", read_seconds_}, {"learn", learn_seconds}}}},
                 arguments_.json);
  }

  const Arguments& arguments_;
  NamedScore score_;
  sepset::ModelFormat format_ = sepset::format_of(arguments_.output);
  Clock::time_point start_ = Clock::now();
  double read_seconds_ = 0;
  Progress progress_;
  double next_shown_ = 0.5;
  sepset::FitReport fitted_;
  sepset::FitOptions options_{.restarts = arguments_.restarts,
                              .seed = arguments_.seed,
                              .threads = arguments_.threads,
                              .progress = [this](const sepset::Progress& done) { return show(done); },
                              .report = &fitted_};
};

}  // namespace

void learn(const Arguments& arguments) { Learning{arguments}.run(); }

}  // namespace cli
