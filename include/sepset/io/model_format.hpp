#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

#include "sepset/io/file.hpp"

namespace sepset {

/// `dsc` is only read, and `cpp`, a static model, only written.
enum class ModelFormat : std::uint8_t { sepset, bif, xmlbif, net, xdsl, dsc, uai, fg, cpp };

/// The format that a file's extension names, before any `.gz` and in any letter case. Else `FileError`.
[[nodiscard]] inline ModelFormat format_of(const std::filesystem::path& path) {
  using Format = ModelFormat;
  static constexpr std::array<std::pair<std::string_view, Format>, 13> known{{{".sepset", Format::sepset},
                                                                              {".bif", Format::bif},
                                                                              {".xml", Format::xmlbif},
                                                                              {".xmlbif", Format::xmlbif},
                                                                              {".bifxml", Format::xmlbif},
                                                                              {".xbif", Format::xmlbif},
                                                                              {".net", Format::net},
                                                                              {".xdsl", Format::xdsl},
                                                                              {".dsc", Format::dsc},
                                                                              {".uai", Format::uai},
                                                                              {".fg", Format::fg},
                                                                              {".hpp", Format::cpp},
                                                                              {".h", Format::cpp}}};
  const std::string extension = io::extension_of(path);
  std::string list;
  for (const auto& [own, format] : known) {
    if (detail::same_letters(extension, own)) return format;
    detail::append(list, {list.empty() ? "" : " ", own});
  }
  detail::fail<FileError>(
      {path.string(), ": the extension '", extension, "' names no known model format; those are ", list});
}

}  // namespace sepset
