#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>
#include <vector>

#include "sepset/data/dataset_builder.hpp"
#include "sepset/io/csv_records.hpp"

namespace sepset::io {

/// A column of a table that is read without a model. It keeps its cells' texts until it has seen enough to say
/// what they mean.
template <typename = void>
class CsvColumn {
 public:
  enum class Role : std::uint8_t { labels, bins, reals, weights, ignored, unnamed };

  std::string name;
  std::size_t cell;
  Role role;
  const std::vector<std::string>* declared;
  detail::LabelledCells<> cells{};
  std::vector<std::size_t> first_lines{};  ///< Of each label.
  std::vector<double> numbers{};
  /// By their lower case.
  std::unordered_multimap<std::string, const std::string*> declared_by_letters{};

  /// Past `max_states` texts, a column of numbers becomes real.
  SEPSET_INLINE void store(CsvRecords& records, Index max_states) {
    if (role != Role::labels) return store_other(records);
    cells.push_back(records.cells()[cell]);
    if (cells.labels.size() > first_lines.size()) check_label(records, max_states);
  }

  /// What its labels spell, if they are all numbers or missing.
  [[nodiscard]] std::vector<double> values(CsvRecords& records) const {
    std::vector<double> all;
    if (role != Role::labels || declared != nullptr) return all;
    for (const std::string& label : cells.labels) {
      all.push_back(records.value_of(label));
      if (std::isnan(all.back()) && !records.is_missing(label)) return {};
    }
    return all;
  }

  /// Whether its name might be one of its cells.
  [[nodiscard]] bool is_named_like_a_cell(CsvRecords& records) const {
    if (std::ranges::count(cells.labels, name) > 0) return true;
    return (role != Role::labels || !values(records).empty()) && records.number_in(name);
  }

  /// Whether its name and every label have equally many spaces, or bars, as if those parted columns.
  [[nodiscard]] bool looks_unsplit() const {
    return std::ranges::any_of(std::array{' ', '|'}, [&](char mark) {
      const auto count = std::ranges::count(name, mark);
      return count > 0 && cells.labels.size() > 2 &&
             std::ranges::all_of(cells.labels, [&](const std::string& label) {
               return std::ranges::count(label, mark) == count;
             });
    });
  }

  /// Whether its first cell, alone among many, is a word that never comes again.
  [[nodiscard]] bool starts_like_a_name(CsvRecords& records) const {
    if (cells.size() < 10 || cells[0] == unobserved || records.is_missing(cells.labels[0]) ||
        records.number_in(cells.labels[0]))
      return false;
    const std::vector<std::size_t> rows = counts();
    return rows[0] == 1 && std::ranges::count(rows, std::size_t{1}) == 1;
  }

  void make_real(const std::vector<double>& values) {
    for (std::size_t row = 0; row < cells.size(); ++row)
      numbers.push_back(cells[row] == unobserved ? NAN : values[cells[row]]);
    cells = {};
    role = Role::reals;
  }

  /// Gives the spellings of one value one label, and empties those of missing cells.
  void unify_labels(CsvRecords& records, bool keeps_case) {
    if (declared != nullptr) return;
    const std::vector<double> own = values(records);
    if (own.empty()) require_clear_markers(records);
    const bool is_whole = std::ranges::none_of(own, [](double value) { return value > std::floor(value); });
    for (std::size_t i = 0; i < cells.labels.size(); ++i) {
      std::string& label = cells.labels[i];
      if (own.empty() ? records.is_missing(label) : std::isnan(own[i])) label.clear();
      if (own.empty()) continue;
      std::ranges::replace(label, ',', '.');
      if (const std::size_t point = label.find('.');
          is_whole && point > 0 && point < label.size() &&
          label.find_first_not_of('0', point + 1) == std::string::npos)
        label.resize(point);
    }
    if (own.empty()) require_no_stray_text(records);
    if (!keeps_case) own.empty() ? unify_case(records) : require_one_spelling(own, records);
  }

 private:
  void store_other(CsvRecords& records) {
    if (role == Role::ignored) return;
    if (role == Role::unnamed) return records.require_unused(cell);
    numbers.push_back(records.number(cell, name));
    if (role == Role::weights && !(numbers.back() >= 0))
      records.fail_at(
          cell, {"column '", name, "' needs a weight of zero or more, not '", records.cells()[cell], "'"});
  }

  SEPSET_NOINLINE void check_label(CsvRecords& records, Index max_states) {
    first_lines.push_back(records.line());
    records.require_utf8(cell);
    std::string& label = cells.labels.back();
    if (declared != nullptr) return match_declared(label, records);
    if (label.starts_with('#') && (label.ends_with('!') || label == "#NAME?"))
      records.fail_at(
          cell, {"column '", name, "' holds the spreadsheet error ", label, "; mend the cell, or empty it"});
    if (cells.labels.size() != max_states + std::size_t{1}) return;
    if (const std::vector<double> own = values(records); !own.empty()) make_real(own);
  }

  void match_declared(std::string& label, CsvRecords& records) {
    if (declared_by_letters.empty()) {
      for (const std::string& state : *declared)
        declared_by_letters.emplace(detail::in_lower_case(state), &state);
    }
    const auto [first, end] = declared_by_letters.equal_range(detail::in_lower_case(label));
    if (std::any_of(first, end, [&](const auto& state) { return *state.second == label; })) return;
    if (records.is_missing(label)) {
      if (first != end && records.markers().are_usual()) records.refuse_marker(cell, name, *first->second);
      return label.clear();
    }
    if (std::distance(first, end) == 1) return static_cast<void>(label = *first->second);
    detail::NearestName nearest{label};
    for (const std::string& state : *declared) nearest.consider(state);
    records.fail_at(cell,
                    {"'", label, "' is none of the declared states of column '", name, "'", nearest.hint()});
  }

  [[nodiscard]] std::vector<std::size_t> counts() const {
    std::vector<std::size_t> rows(cells.labels.size());
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (cells[row] != unobserved) ++rows[cells[row]];
    }
    return rows;
  }

  void require_clear_markers(const CsvRecords& records) const {
    for (std::size_t i = 0; i < cells.labels.size(); ++i) {
      if (const std::string* const other = records.markers().lookalike(cells.labels[i], cells.labels))
        records.fail_at(
            cell,
            {"'", cells.labels[i], "' in column '", name, "' may be missing, or a state like '", *other,
             "'; list the markers of missing cells (missing, --missing), or declare the states "
             "(states, --states)"},
            first_lines[i]);
    }
  }

  /// A unit, a remark or a slip would turn a column of measurements into one of states.
  void require_no_stray_text(CsvRecords& records) const {
    std::size_t count = 0;
    std::size_t stray = dynamic;
    for (std::size_t i = cells.labels.size(); i-- > 0;) {
      const bool is_number = records.number_in(cells.labels[i]).has_value();
      if (is_number || !CsvRecords::advice_on(cells.labels[i]).empty()) ++count;
      if (!is_number && !records.is_missing(cells.labels[i])) stray = i;
    }
    if (stray != dynamic && count > 7 && (2 * cells.labels.size() > cells.size() || count > 20) &&
        2 * count > cells.labels.size())
      records.fail_at(cell,
                      {"column '", name, "' is mostly numbers, but holds '", cells.labels[stray], "'",
                       CsvRecords::advice_on(cells.labels[stray])},
                      first_lines[stray]);
  }

  /// 1.1 and 1.10 may be one number, or two versions.
  void require_one_spelling(const std::vector<double>& values, const CsvRecords& records) const {
    std::unordered_map<double, std::size_t> firsts;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      if (const std::size_t first = firsts.try_emplace(values[i], i).first->second;
          cells.labels[first] != cells.labels[i])
        refuse_both(first, i, "", records);
    }
  }

  [[noreturn]] void refuse_both(std::size_t first, std::size_t second, std::string_view remedy,
                                const CsvRecords& records) const {
    records.fail_at(cell,
                    {"column '", name, "' holds both '", cells.labels[first], "' and '", cells.labels[second],
                     "'; spell them alike, ", remedy, "or keep them apart (keeps_case, --keep-case)"},
                    first_lines[second]);
  }

  /// Words take their commonest spelling, in letter case and a final full stop. Codes such as `AA` and `Aa` may
  /// mean different things.
  void unify_case(const CsvRecords& records) {
    std::unordered_map<std::string, std::size_t> commonest;
    std::vector<std::size_t> rows;
    for (std::size_t i = 0; i < cells.labels.size(); ++i) {
      const std::string& label = cells.labels[i];
      const auto [place, is_new] = commonest.try_emplace(key_of(label), i);
      const std::string& other = cells.labels[place->second];
      if (is_new || other == label) continue;
      if (!is_word(label) || !is_word(other))
        refuse_both(
            place->second, i,
            detail::same_letters(label, other) ? "merge them by declaring the states (states, --states), " : "",
            records);
      if (rows.empty()) rows = counts();
      if (std::pair{rows[i], label} > std::pair{rows[place->second], other}) place->second = i;
    }
    if (rows.empty()) return;
    const std::vector<std::string> spellings = cells.labels;
    for (std::string& label : cells.labels) label = spellings[commonest[key_of(label)]];
  }

  static std::string key_of(std::string_view label) {
    return detail::in_lower_case(
        label.substr(0, label.size() - (label.size() > 1 && label.ends_with('.') ? 1 : 0)));
  }

  /// Three letters or more, or a short answer, with capitals throughout or only where words begin.
  static bool is_word(std::string_view label) {
    std::size_t letters = 0;
    bool has_small = false;
    bool has_inner_capital = false;
    for (std::size_t i = 0, run = 0; i < label.size(); ++i) {
      const bool is_small = label[i] >= 'a' && label[i] <= 'z';
      const bool is_capital = label[i] >= 'A' && label[i] <= 'Z';
      has_small = has_small || is_small;
      has_inner_capital = has_inner_capital || (is_capital && run > 0);
      run = is_small || is_capital ? run + 1 : 0;
      letters += run > 0 ? 1 : 0;
    }
    return !(has_small && has_inner_capital) &&
           (letters > 2 || detail::same_letters(label, "no") || detail::same_letters(label, "on") ||
            detail::same_letters(label, "ok"));
  }
};

}  // namespace sepset::io
