#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <sepset/io/model_format.hpp>
#include <string>
#include <vector>

namespace cli {

struct Arguments {
  std::string command;
  std::string model;
  std::string output;
  std::size_t count = 0;
  std::vector<std::string> ignored_columns;
  std::vector<std::string> observations;  ///< NAME=STATE
  std::string evidence_file;
  std::string cases_file;
  std::string query_file;
  std::string result_file;
  std::vector<std::string> targets;
  std::string task;
  std::string engine = "jt";
  std::optional<double> memory;
  std::string search = "order";
  std::string score = "bic";
  double prior = 0;
  std::optional<std::uint32_t> max_parents;
  std::uint32_t max_given = UINT32_MAX;
  std::vector<std::string> required;  ///< PARENT:CHILD
  std::vector<std::string> forbidden;
  std::vector<std::string> bins;  ///< NAME=COUNT
  std::vector<std::string> real_columns;
  std::vector<std::string> states;  ///< NAME=A,B,...
  std::vector<std::string> missing;
  std::string id_column;
  std::string weight_column;
  std::optional<double> operations;
  std::optional<std::size_t> best;
  bool draws_bars = false;
  bool draws_tree = false;
  std::optional<double> seconds;
  std::optional<std::size_t> iterations;
  std::optional<std::size_t> samples;
  double damping = 0;
  unsigned restarts = 0;
  unsigned threads = 0;
  std::uint64_t seed = 0;
  bool keeps_case = false;
  bool takes_unknown_as_missing = false;
  bool json = false;
};

/// A model's file, which is read once: its text says which commands take it.
struct ModelFile {
  explicit ModelFile(std::string own) : path(std::move(own)) {}

  std::string path;
  sepset::ModelFormat format = sepset::format_of(path);
  std::string text = sepset::io::read_file(path);

  /// Leaves it empty.
  std::string take_text() noexcept { return std::move(text); }
};

/// These throw what the library throws, and take the file's text.
void infer(ModelFile& file, const Arguments& arguments);
void approximate(ModelFile& file, const Arguments& arguments);
void info(ModelFile& file, const Arguments& arguments);
void sample(ModelFile& file, const Arguments& arguments);
void draw(ModelFile& file, const Arguments& arguments);
void convert(ModelFile& file, const Arguments& arguments);
void learn(const Arguments& arguments);

/// Whether the file is a Gaussian or hybrid network, or a Gaussian field; and any command but `learn` on one.
bool is_real_model(const ModelFile& file);
void run_on_real_model(ModelFile& file, const Arguments& arguments);

}  // namespace cli
