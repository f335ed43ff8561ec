#pragma once

#include "graphviz.hpp"
#include "inputs.hpp"
#include "progress.hpp"
#include "report.hpp"

// What the commands write, whatever the kind of model.
namespace cli {

template <typename Model, typename Draw>
void write_sample(const Model& model, const Arguments& arguments, std::size_t block, const Draw& draw) {
  sepset::io::replace_file(arguments.output, [&](std::ostream& out) {
    sepset::CsvWriter writer{out, model};
    Progress progress;
    for (std::size_t done = 0; done < arguments.count && out; done += block) {
      writer.write(draw(std::min(block, arguments.count - done),
                        {.seed = arguments.seed, .first_row = done, .threads = arguments.threads}));
      progress.show(std::min(done + block, arguments.count));
    }
  });
}

template <typename Model>
void write_noting_losses(const Model& model, const Arguments& arguments) {
  sepset::Losses losses;
  sepset::write_model(arguments.output, model, &losses);
  for (const std::string& loss : losses) std::cerr << "sepset: note: " << loss << '\n';
}

inline void write_picture(std::string picture, const Arguments& arguments) {
  for (const std::string format : {"svg", "png"}) {
    if (sepset::detail::same_letters(std::filesystem::path{arguments.output}.extension().string(),
                                     "." + format))
      picture = render(picture, format);
  }
  sepset::io::replace_file(arguments.output, [&](std::ostream& out) { out << picture; });
}

inline Json describe_cost(const sepset::Cost& cost, bool as_json) {
  Json clique = Json::array();
  for (const sepset::Variable<>& variable : cost.largest_clique) clique.push_back(variable.name());
  Json report{{"width", cost.width},
              {"largest_clique", clique},
              {"total_clique_entries", cost.total_clique_entries},
              {"operations", cost.operations}};
  report[as_json ? "bytes" : "memory"] = as_json ? Json(cost.bytes) : Json(sepset::byte_size(cost.bytes));
  if (cost.is_lower_bound) report["is_lower_bound"] = true;

  return report;
}

}  // namespace cli
