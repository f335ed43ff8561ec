#pragma once

#include <concepts>
#include <filesystem>
#include <istream>
#include <string>
#include <variant>

#include "sepset/io/bif_reader.hpp"
#include "sepset/io/fg_reader.hpp"
#include "sepset/io/gaussian_records.hpp"
#include "sepset/io/model_format.hpp"
#include "sepset/io/net_reader.hpp"
#include "sepset/io/sepset_reader.hpp"
#include "sepset/io/xdsl_reader.hpp"
#include "sepset/io/xmlbif_reader.hpp"
#include "sepset/model/conversions.hpp"

// Every error is a `FileError`, which names the file by `source`.
namespace sepset {

/// What a file of discrete factors holds.
template <std::floating_point T = double>
using TableModel = std::variant<TableNetwork<T>, TableGraph<T>>;

namespace io {

template <std::floating_point T>
TableNetwork<T> parse_xml_network(std::string_view text, std::string_view source) {
  XmlReader xml{text, source};
  XmlReader::Element root;
  if (!xml.child(root) || (!root.is("BIF") && !root.is("smile")))
    xml.in.fail_at(root.offset, {"expected the element <BIF> or <smile>"});
  TableNetwork<T> net = root.is("BIF") ? XmlBifReader<T>{xml}.read(root) : XdslReader<T>{xml}.read(root);
  if (xml.child(root)) xml.in.fail_at(root.offset, {"expected the end of the file, found <", root.name, ">"});
  return net;
}

template <std::floating_point T>
TableNetwork<T> parse_network(std::string_view text, ModelFormat format, std::string_view source) {
  // Weka saves XMLBIF as .bif too.
  if (format == ModelFormat::bif && Scanner{text, source, {"", "<", ""}}.accept('<'))
    format = ModelFormat::xmlbif;
  switch (format) {
    case ModelFormat::sepset: return parse_sepset<TableNetwork<T>>(text, source);
    case ModelFormat::bif:
    case ModelFormat::dsc: return BifReader<T>{text, source, format == ModelFormat::dsc}.read();
    case ModelFormat::xmlbif:
    case ModelFormat::xdsl: return parse_xml_network<T>(text, source);
    case ModelFormat::net: return NetReader<TableNetwork<T>>{text, source}.read();
    case ModelFormat::uai: return UaiFile<T>{text, source}.network();
    case ModelFormat::fg:
      detail::fail<FileError>({source, ": this format holds a factor graph; read it with read_factor_graph"});
    default: detail::fail<FileError>({source, ": a static model is read by the compiler only"});
  }
}

template <std::floating_point T>
TableGraph<T> parse_factor_graph(std::string_view text, ModelFormat format, std::string_view source) {
  if (format == ModelFormat::uai) return parse_uai<T>(text, source);
  if (format == ModelFormat::fg) return FgReader<T>{text, source}.read();
  if (format != ModelFormat::sepset) return to_factor_graph(parse_network<T>(text, format, source));
  if (SepsetText{text, source}.kind.is("chain_graph"))
    return detail::copy_factors<TableGraph<T>>(parse_sepset<ChainGraphModel<T>>(text, source));
  return parse_sepset<TableGraph<T>>(text, source);
}

}  // namespace io

/// A Bayesian network if the text holds one, else a factor graph. If a UAI file says BAYES but is not one,
/// `note` is told why.
template <std::floating_point T = double>
[[nodiscard]] TableModel<T> parse_model(std::string_view text, ModelFormat format,
                                        std::string_view source = "model", std::string* note = nullptr) {
  if (format == ModelFormat::fg ||
      (format == ModelFormat::sepset && !io::SepsetText{text, source}.kind.is("bayesian_network")))
    return io::parse_factor_graph<T>(text, format, source);
  if (format != ModelFormat::uai) return io::parse_network<T>(text, format, source);
  const io::UaiFile<T> file{text, source};
  try {
    return file.network();
  } catch (const FileError& error) {
    if (note != nullptr && file.is_bayes()) *note = error.what();
    return file.factor_graph();  // The competitions' BAYES files need not be normalised.
  }
}

/// The same from a file, in the format that its extension names.
template <std::floating_point T = double>
[[nodiscard]] TableModel<T> read_model(const std::filesystem::path& path, std::string* note = nullptr) {
  const ModelFormat format = format_of(path);
  return parse_model<T>(io::read_file(path), format, path.string(), note);
}
/// The same from a stream.
template <std::floating_point T = double>
[[nodiscard]] TableModel<T> read_model(std::istream& in, ModelFormat format,
                                       std::string_view source = "stream") {
  return parse_model<T>(io::read_all(in, source), format, source);
}

/// A UAI file must be BAYES, with rows that sum to one.
template <std::floating_point T = double>
[[nodiscard]] TableNetwork<T> read_bayesian_network(const std::filesystem::path& path) {
  const ModelFormat format = format_of(path);
  return io::parse_network<T>(io::read_file(path), format, path.string());
}
/// The same from a stream.
template <std::floating_point T = double>
[[nodiscard]] TableNetwork<T> read_bayesian_network(std::istream& in, ModelFormat format,
                                                    std::string_view source = "stream") {
  return io::parse_network<T>(io::read_all(in, source), format, source);
}

/// A network's conditionals become its factors.
template <std::floating_point T = double>
[[nodiscard]] TableGraph<T> read_factor_graph(const std::filesystem::path& path) {
  const ModelFormat format = format_of(path);
  return io::parse_factor_graph<T>(io::read_file(path), format, path.string());
}
/// The same from a stream.
template <std::floating_point T = double>
[[nodiscard]] TableGraph<T> read_factor_graph(std::istream& in, ModelFormat format,
                                              std::string_view source = "stream") {
  return io::parse_factor_graph<T>(io::read_all(in, source), format, source);
}

/// From NET or `.sepset`.
template <std::same_as<HybridNetwork> Network = HybridNetwork>
[[nodiscard]] Network parse_hybrid_network(std::string_view text, ModelFormat format,
                                           std::string_view source = "model") {
  if (format == ModelFormat::net) return io::NetReader<Network>{text, source}.read();
  if (format != ModelFormat::sepset)
    detail::fail<FileError>({source, ": only .net and .sepset files hold hybrid networks"});
  return parse_sepset<Network>(text, source);
}
/// The same from a file.
template <std::same_as<HybridNetwork> Network = HybridNetwork>
[[nodiscard]] Network read_hybrid_network(const std::filesystem::path& path) {
  const ModelFormat format = format_of(path);
  return parse_hybrid_network<Network>(io::read_file(path), format, path.string());
}

}  // namespace sepset
