#pragma once

#include <concepts>
#include <filesystem>
#include <string>
#include <variant>

#include "sepset/io/bif_reader.hpp"
#include "sepset/io/bif_writer.hpp"
#include "sepset/io/cpp_writer.hpp"
#include "sepset/io/sepset_reader.hpp"
#include "sepset/io/uai_reader.hpp"
#include "sepset/model/conversions.hpp"

// A file's extension names its format. Every error is a `FileError`.
namespace sepset {

namespace io {

enum class Format : std::uint8_t { bif, uai, sepset };

inline bool is_sepset_file(const std::filesystem::path& path) {
  return detail::same_letters(path.extension().string(), ".sepset");
}

inline Format format_of(const std::filesystem::path& path) {
  const std::string extension = path.extension().string();
  if (detail::same_letters(extension, ".bif")) return Format::bif;
  if (detail::same_letters(extension, ".uai")) return Format::uai;
  if (detail::same_letters(extension, ".sepset")) return Format::sepset;
  detail::fail<FileError>({path.string(), ": the extension '", extension,
                           "' names no known model format; those are .bif, .uai and .sepset"});
}

}  // namespace io

/// From BIF or `.sepset`, or from a UAI BAYES file whose rows sum to one.
template <std::floating_point T = double>
[[nodiscard]] TableNetwork<T> read_bayesian_network(const std::filesystem::path& path) {
  const io::Format format = io::format_of(path);
  const std::string text = io::read_file(path);
  if (format == io::Format::sepset) return parse_sepset<TableNetwork<T>>(text, path.string());
  return format == io::Format::bif ? parse_bif<T>(text, path.string())
                                   : io::UaiFile<T>{text, path.string()}.network();
}

/// From any model file; a network's conditionals become its factors.
template <std::floating_point T = double>
[[nodiscard]] TableGraph<T> read_factor_graph(const std::filesystem::path& path) {
  if (io::format_of(path) == io::Format::uai) return parse_uai<T>(io::read_file(path), path.string());
  if (io::format_of(path) == io::Format::bif) return to_factor_graph(read_bayesian_network<T>(path));
  const std::string text = io::read_file(path);
  const std::string source = path.string();
  if (io::SepsetText{text, source}.kind.is("chain_graph"))
    return detail::copy_factors<TableGraph<T>>(parse_sepset<ChainGraphModel<T>>(text, source));
  return parse_sepset<TableGraph<T>>(text, source);
}

/// A Bayesian network if the file holds one, else a factor graph. If a UAI file says BAYES but is not one,
/// `note` is told why.
template <std::floating_point T = double>
[[nodiscard]] std::variant<TableNetwork<T>, TableGraph<T>> read_model(const std::filesystem::path& path,
                                                                      std::string* note = nullptr) {
  if (io::format_of(path) == io::Format::bif) return read_bayesian_network<T>(path);
  const std::string text = io::read_file(path);
  const std::string source = path.string();
  if (io::format_of(path) == io::Format::sepset) {
    if (io::SepsetText{text, source}.kind.is("bayesian_network"))
      return parse_sepset<TableNetwork<T>>(text, source);
    return read_factor_graph<T>(path);
  }
  const io::UaiFile<T> file{text, source};
  try {
    return file.network();
  } catch (const FileError& error) {
    if (note != nullptr && file.is_bayes()) *note = error.what();
    return file.factor_graph();  // The competitions' BAYES files need not be normalised.
  }
}

/// Writes a Bayesian network to `.bif`, or any model to `.sepset`, or to `.hpp` as a static one. If that fails,
/// a file already there is left whole.
template <FactorGraphModel Model>
requires std::floating_point<typename Model::Scalar>
void write_model(const std::filesystem::path& path, const Model& model) {
  const std::string extension = path.extension().string();
  std::string text;
  if (detail::same_letters(extension, ".sepset")) text = to_sepset(model);
  if (extension == ".hpp" || extension == ".h") text = to_cpp(model, path.stem().string());
  if constexpr (DirectedModel<Model>) {
    if (detail::same_letters(extension, ".bif")) text = to_bif(model);
  }
  if (text.empty())
    detail::fail<FileError>({path.string(), ": this model can be written to ",
                             Model::is_directed ? ".sepset, .bif or .hpp" : ".sepset or .hpp", " only"});
  io::replace_file(path, [&](std::ostream& out) { out << text; });
}

/// The other families of models have only `.sepset`.
template <io::HasRecords Model>
void write_model(const std::filesystem::path& path, const Model& model) {
  if (!io::is_sepset_file(path))
    detail::fail<FileError>({path.string(), ": this model can be written to .sepset only"});
  io::replace_file(path, [text = to_sepset(model)](std::ostream& out) { out << text; });
}

/// Plates over discrete factors are kept in `.sepset`. Otherwise they are unrolled.
template <PlateablePattern Model>
void write_model(const std::filesystem::path& path, const PlateModel<Model>& model) {
  if constexpr (FactorGraphModel<Model>) {
    if (io::is_sepset_file(path))
      return io::replace_file(path, [text = to_sepset(model)](std::ostream& out) { out << text; });
  }
  write_model(path, model.unrolled());
}

}  // namespace sepset
