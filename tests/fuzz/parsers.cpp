// The libFuzzer target. SEPSET_PARSER names the parser. Any error but a FileError
// is a finding, and so is a model that changes when it is written and read again.

#include <cstdlib>
#include <sepset/io.hpp>
#include <sstream>

namespace {

using namespace sepset;

template <typename Model>
bool is_small(const Model& model) {
  std::size_t entries = model.variables().state_count();
  model.for_each_factor(
      [&](std::span<const Index> /*scope*/, const Table<>& table, Index /*id*/) { entries += table.size(); });
  return entries < 2000;
}

void check_model(std::string_view text, ModelFormat format) {
  const TableModel<> model = parse_model(text, format);
  if (!std::visit([](const auto& own) { return is_small(own); }, model)) return;
  Losses losses;
  const auto written = [&](const TableModel<>& any) {
    return std::visit(
        [&](const auto& own) {
          return io::table_text(io::tables_of(own, &losses),
                                format == ModelFormat::dsc ? ModelFormat::bif : format, &losses);
        },
        any);
  };
  if (format == ModelFormat::sepset) return;
  const std::string first = written(model);
  try {
    const TableModel<> again = parse_model(first, format == ModelFormat::dsc ? ModelFormat::bif : format);
    if (format != ModelFormat::xdsl && again.index() == model.index() && written(again) != first) std::abort();
  } catch (const FileError&) {
    // Only a file without any variable may be refused.
    if (std::visit([](const auto& own) { return own.variables().size(); }, model) > 0) std::abort();
  }
}

template <typename... Models>
void parse_families(std::string_view text) {
  const io::Token kind = io::SepsetText{text, "fuzz"}.kind;
  ((kind.is(io::Records<Models>::kind) ? static_cast<void>(parse_sepset<Models>(text)) : void()), ...);
}

const HybridNetwork& columns() {
  static const HybridNetwork net = [] {
    HybridNetwork own;
    own.add_variable("A", {"a0", "a1", "NA", "1.5"});
    own.add_variable("B", {"b1", "b2", "B2", "b\""});
    own.add_variable<double>("Load");
    own.add_variable<Eigen::Vector2d>("v");
    return own;
  }();
  return net;
}

template <typename... Parses>
void try_each(const Parses&... parses) {
  const auto attempt = [](const auto& parse) {
    try {
      static_cast<void>(parse());
    } catch (const FileError&) {
      // A refusal is a right answer.
    }
  };
  (attempt(parses), ...);
}

void run(std::string_view parser, std::string_view text) {
  const auto as = [&](ModelFormat format) { return [=] { check_model(text, format); }; };
  if (parser == "bif") try_each(as(ModelFormat::bif), as(ModelFormat::dsc));
  if (parser == "xmlbif") try_each(as(ModelFormat::xmlbif));
  if (parser == "xdsl") try_each(as(ModelFormat::xdsl));
  if (parser == "fg") try_each(as(ModelFormat::fg));
  if (parser == "net")
    try_each(as(ModelFormat::net),
             [&] { return to_text(parse_hybrid_network(text, ModelFormat::net), ModelFormat::net); });
  if (parser == "uai")
    try_each(
        as(ModelFormat::uai), [&] { return parse_uai_evidence(text, columns()); },
        [&] { return parse_uai_query(text, columns()); },
        [&] { return to_uai_result(parse_uai_result(text)); });
  if (parser == "sepset")
    try_each(as(ModelFormat::sepset), [&] {
      parse_families<HybridNetwork, GaussianField, HiddenMarkovModel<GaussianEmission>, LatentClassModel,
                     LinearChainCrf, TopicModel, StateSpaceModel<>, GraphCrf, BoltzmannMachine<>,
                     DeepBeliefNetwork<>, RestrictedBoltzmannMachine<>, DynamicBayesianNetwork<>>(text);
    });
  if (parser != "csv") return;
  std::istringstream table{std::string{text}};
  std::istringstream cases{std::string{text}};
  try_each([&] { return read_csv(table, {.max_states = 9}); },
           [&] {
             return CsvReader{cases, columns(), "fuzz", {.ignored_columns = {"id"}}}.read();
           });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const std::string parser = std::getenv("SEPSET_PARSER");
  run(parser, {reinterpret_cast<const char*>(bytes), size});
  return 0;
}
