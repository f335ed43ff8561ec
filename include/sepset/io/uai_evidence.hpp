#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/io/uai_reader.hpp"

namespace sepset {

namespace io {

/// The evidence files of the UAI competitions: `n variable state ...` (2008, 2014), or a number of such samples
/// and then the samples (2010).
class UaiEvidenceFile {
 public:
  UaiEvidenceFile(std::string_view text, std::string_view source) : in_(text, source, uai_syntax) {
    for (offsets_.push_back(in_.offset()); in_.remaining() > 0; offsets_.push_back(in_.offset())) {
      numbers_.push_back(in_.number<Index>("a count, a variable's index or a state"));
    }
  }

  void append_to(Dataset& cases) const {
    if (numbers_.empty()) in_.fail_at(0, {"the file is empty; no evidence is written as 0"});
    const std::vector<std::size_t> samples = counted_samples();
    // Some lists of numbers fit both forms. Then only a line for each sample marks the 2010 one.
    bool counted = !samples.empty();
    if (counted && end_of(0) == numbers_.size()) {
      for (const std::size_t sample : samples) {
        counted = counted && !in_.on_one_line(offsets_[sample - 1], offsets_[sample]) &&
                  in_.on_one_line(offsets_[sample], offsets_[end_of(sample) - 1]);
      }
    }
    if (!counted && end_of(0) != numbers_.size()) {
      in_.fail_at(offsets_[0], {"the ", numbers_.size() - 1, " numbers after this count are neither ",
                                numbers_[0], " pairs of variable and state nor ", numbers_[0], " samples"});
    }
    for (const std::size_t sample : counted ? samples : std::vector<std::size_t>{0})
      append_sample(sample, cases);
  }

 private:
  [[nodiscard]] std::size_t end_of(std::size_t sample) const {
    return sample + 1 + 2 * std::size_t{numbers_[sample]};
  }

  /// Where the samples begin in the 2010 form; none if the numbers do not fit it.
  [[nodiscard]] std::vector<std::size_t> counted_samples() const {
    std::vector<std::size_t> samples;
    std::size_t next = 1;
    for (; next < numbers_.size(); next = end_of(next)) samples.push_back(next);
    return next == numbers_.size() && samples.size() == numbers_[0] ? samples : std::vector<std::size_t>{};
  }

  void append_sample(std::size_t sample, Dataset& cases) const {
    const std::size_t row = cases.size();
    cases.resize(row + 1);
    for (std::size_t pair = sample + 1; pair < end_of(sample); pair += 2) {
      if (numbers_[pair] >= cases.variables().size()) {
        in_.fail_at(offsets_[pair],
                    {"there is no variable ", numbers_[pair], " among ", cases.variables().size()});
      }
      const Variable<>& variable = cases.variables()[numbers_[pair]];
      const State earlier = cases.at(row, variable);
      if (earlier != unobserved && earlier != numbers_[pair + 1])
        in_.fail_at(offsets_[pair], {"variable ", numbers_[pair], " is observed twice, differently"});
      in_.at(offsets_[pair + 1], [&] { cases.set(row, variable, numbers_[pair + 1]); });
    }
  }

  Scanner in_;
  std::vector<Index> numbers_;
  std::vector<std::size_t> offsets_;
};

}  // namespace io

/// The cases in UAI evidence text of either form; usually one. Variables and states go by position.
template <HasVariables Model>
[[nodiscard]] Dataset parse_uai_evidence(std::string_view text, const Model& model,
                                         std::string_view source = "UAI evidence") {
  Dataset cases{model};
  io::UaiEvidenceFile{text, source}.append_to(cases);
  return cases;
}

/// The same from a file.
template <HasVariables Model>
[[nodiscard]] Dataset read_uai_evidence(const std::filesystem::path& path, const Model& model) {
  return parse_uai_evidence(io::read_file(path), model, path.string());
}

/// One case in the form of 2014, and any other number of them in that of 2010. Throws `FileError` for weights
/// or real variables.
[[nodiscard]] inline std::string to_uai_evidence(const Dataset& cases) {
  if (cases.is_weighted() || cases.variables().has_reals() || cases.size() == 0)
    detail::fail<FileError>({"UAI evidence is one or more cases, without weights or real variables"});
  std::string text = cases.size() == 1 ? "" : detail::text({cases.size(), "\n"});
  for (std::size_t row = 0; row < cases.size(); ++row) {
    std::string pairs;
    std::size_t count = 0;
    for (Index variable = 0; variable < cases.variables().size(); ++variable) {
      if (cases.column(variable)[row] == unobserved) continue;
      detail::append(pairs, {" ", variable, " ", cases.column(variable)[row]});
      ++count;
    }
    detail::append(text, {count, pairs, "\n"});
  }
  return text;
}

}  // namespace sepset
