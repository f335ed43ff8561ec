#pragma once

#include <concepts>
#include <filesystem>
#include <ostream>
#include <string>

#include "sepset/io/bif_writer.hpp"
#include "sepset/io/cpp_writer.hpp"
#include "sepset/io/gaussian_records.hpp"
#include "sepset/io/model_format.hpp"
#include "sepset/io/net_writer.hpp"
#include "sepset/io/numbered_writers.hpp"
#include "sepset/io/sepset_writer.hpp"
#include "sepset/io/xml_writers.hpp"

// A format that would rename or drop something says so in `losses`; without those the call fails. Every error
// is a `FileError`.
namespace sepset {

namespace io {

template <std::floating_point T>
std::string table_text(Tables<T> tables, ModelFormat format, Losses* losses) {
  if (format == ModelFormat::uai) return uai_text(tables, losses);
  if (format == ModelFormat::fg) return fg_text(std::move(tables), losses);
  if (format == ModelFormat::dsc) detail::fail<FileError>({"DSC is only read; write .bif or .net"});
  if (!tables.is_directed)
    detail::fail<FileError>(
        {"this format holds Bayesian networks only; write this model to .sepset, .uai, .fg or .hpp"});
  return format == ModelFormat::bif    ? bif_text(tables)
         : format == ModelFormat::net  ? net_text(tables, losses)
         : format == ModelFormat::xdsl ? xdsl_text(tables, losses)
                                       : xmlbif_text(tables);
}

}  // namespace io

/// `name` is that of a static model.
template <FactorGraphModel Model>
requires std::floating_point<typename Model::Scalar>
[[nodiscard]] std::string to_text(const Model& model, ModelFormat format, Losses* losses = nullptr,
                                  const std::string& name = "model") {
  if (format == ModelFormat::sepset) return to_sepset(model);
  if (format == ModelFormat::cpp) return to_cpp(model, name);
  return io::table_text(io::tables_of(model, losses), format, losses);
}

/// The other families have `.sepset`, and networks with real variables NET too.
template <io::HasRecords Model>
[[nodiscard]] std::string to_text(const Model& model, ModelFormat format,
                                  [[maybe_unused]] Losses* losses = nullptr, const std::string& /*name*/ = {}) {
  constexpr bool has_net = std::same_as<Model, GaussianNetwork> || std::same_as<Model, HybridNetwork>;
  if constexpr (has_net) {
    if (format == ModelFormat::net) return io::net_text(model, losses);
  }
  if (format != ModelFormat::sepset)
    detail::fail<FileError>({"this model can be written to .sepset", has_net ? " or .net" : "", " only"});
  return to_sepset(model);
}

/// Plates over discrete factors are kept in `.sepset`. Otherwise they are unrolled.
template <PlateablePattern Model>
[[nodiscard]] std::string to_text(const PlateModel<Model>& model, ModelFormat format, Losses* losses = nullptr,
                                  const std::string& name = "model") {
  if constexpr (FactorGraphModel<Model>) {
    if (format == ModelFormat::sepset) return to_sepset(model);
  }
  if (losses != nullptr) losses->emplace_back("the plates are unrolled");
  return to_text(model.unrolled(), format, losses, name);
}

/// A model that `to_text` takes.
template <typename Model>
concept WritableModel = requires(const Model& model) {
  to_text(model, ModelFormat::sepset);
};

/// In the format that its extension names. If that fails, a file already there is left whole.
template <WritableModel Model>
void write_model(const std::filesystem::path& path, const Model& model, Losses* losses = nullptr) {
  const ModelFormat format = format_of(path);
  std::string text;
  try {
    text = to_text(model, format, losses, path.stem().string());
  } catch (const FileError& error) {
    detail::fail<FileError>({"cannot write ", path.string(), ": ", error.what()});
  }
  io::replace_file(path, [&](std::ostream& out) { out << text; });
}

/// The same to a stream.
template <WritableModel Model>
void write_model(std::ostream& out, const Model& model, ModelFormat format, Losses* losses = nullptr) {
  if (!(out << to_text(model, format, losses)).flush())
    detail::fail<FileError>({"cannot write the model to its stream"});
}

}  // namespace sepset
