#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "sepset/core/number_text.hpp"
#include "sepset/io/file.hpp"

namespace sepset::io {

/// What separates a format's tokens.
struct Syntax {
  std::string_view blanks;       ///< Skipped like white space.
  std::string_view punctuation;  ///< Each a token of its own.
  std::string_view line_comment;
  bool block_comments = false;  ///< As in C.
  /// Whether a backslash escapes within quotation marks, which may then span lines.
  bool escapes = false;
};

struct Token {
  std::string_view text;  ///< Without its quotes.
  std::size_t offset = 0;
  bool quoted = false;

  [[nodiscard]] bool is(std::string_view word) const noexcept { return !quoted && text == word; }
  [[nodiscard]] bool is_end() const noexcept { return is(""); }
};

/// The tokeniser of the model formats. Errors are `FileError`s that start with `source:line:column:`.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view source, const Syntax& syntax)
      : whole_(text), text_(text), source_(source), syntax_(syntax), position_(text_start(text, source)) {
    const auto classify = [&](std::string_view characters, Kind kind) {
      for (const char c : characters) kinds_[static_cast<unsigned char>(c)] = kind;
    };
    classify(" \t\r\n\f\v", Kind::blank);
    classify(syntax.blanks, Kind::blank);
    classify(syntax.punctuation, Kind::punctuation);
    classify("\"", Kind::quote);
    classify(syntax.line_comment.substr(0, 1), Kind::maybe_comment);
  }

  /// The bytes not yet read: a bound on what the rest of the file can hold.
  [[nodiscard]] std::size_t remaining() const noexcept { return text_.size() - position_; }
  /// Whether these letters come again anywhere, which is far quicker to find than a token.
  [[nodiscard]] bool may_hold(std::string_view word) const noexcept {
    return text_.find(word, position_) != std::string_view::npos;
  }
  /// Where the next token starts.
  [[nodiscard]] std::size_t offset() {
    skip_blanks();
    return position_;
  }
  void rewind(std::size_t offset) noexcept { position_ = offset; }

  /// At the end of the text, an empty token.
  Token next() {
    const std::size_t start = offset();
    if (start == text_.size()) return {{}, start};
    if (kind(start) == Kind::quote) {
      position_ = text_.find_first_of(syntax_.escapes ? "\"\\" : "\"\n\r", start + 1);
      while (position_ < text_.size() && text_[position_] == '\\')
        position_ = text_.find_first_of("\"\\", position_ + 2);
      if (position_ == std::string_view::npos || text_[position_] != '"')
        fail_at(start, {"this quotation mark is not closed", syntax_.escapes ? "" : " on its line"});
      return {text_.substr(start + 1, ++position_ - start - 2), start, true};
    }
    ++position_;
    while (kind(start) != Kind::punctuation && continues_word(position_)) ++position_;
    return {text_.substr(start, position_ - start), start};
  }

  [[nodiscard]] Token peek() {
    const Token token = next();
    position_ = token.offset;
    return token;
  }
  [[nodiscard]] bool peek_is_end() { return offset() == text_.size(); }

  /// From here on these marks are tokens of their own, or else letters.
  void set_punctuation(std::string_view marks, bool is_punctuation) noexcept {
    for (const char c : marks)
      kinds_[static_cast<unsigned char>(c)] = is_punctuation ? Kind::punctuation : Kind::word;
  }

  /// Goes on with this part of the text, as if that ended there.
  void restrict_to(std::string_view part) noexcept {
    position_ = static_cast<std::size_t>(part.data() - text_.data());
    text_ = {text_.data(), position_ + part.size()};
  }

  /// A token's text, with its escapes undone.
  [[nodiscard]] std::string unquoted(const Token& token) const {
    std::string text;
    for (std::size_t i = 0; i < token.text.size(); ++i) {
      const bool is_escape = syntax_.escapes && token.quoted && token.text[i] == '\\' &&
                             std::string_view{"\"\\n"}.find(token.text[i + 1]) != std::string_view::npos;
      text += !is_escape ? token.text[i] : token.text[++i] == 'n' ? '\n' : token.text[i];
    }
    return text;
  }

  /// Consumes the next token if it is this punctuation mark.
  bool accept(char mark) {
    if (offset() == text_.size() || text_[position_] != mark) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view word) {
    const Token token = next();
    if (!token.is(word)) unexpected(token, detail::text({"'", word, "'"}));
  }

  void expect_end(std::string_view what) {
    if (const Token rest = next(); !rest.is_end()) unexpected(rest, what);
  }

  /// A word or a quoted text.
  Token name(std::string_view what) {
    const Token token = next();
    if (token.text.empty() || kind(token.offset) == Kind::punctuation) unexpected(token, what);
    return token;
  }

  /// A name that may be several words with only spaces between them, as bnlearn writes it.
  Token phrase(std::string_view what) {
    Token whole = name(what);
    for (std::size_t words = 2; extend(whole); ++words) {
      if (words > 32) unexpected(whole, what);
      most_words_ = std::max(most_words_, words);
    }
    return whole;
  }

  /// The longest such name that is known, or else one word.
  template <std::predicate<std::string_view> IsKnown>
  Token known_phrase(std::string_view what, const IsKnown& is_known) {
    Token best = name(what);
    std::size_t end = position_;
    Token longer = best;
    for (std::size_t words = 1; words < most_words_ && extend(longer); ++words) {
      if (!is_known(longer.text)) continue;
      const std::string_view rest = longer.text.substr(longer.text.find_first_not_of(' ', best.text.size()));
      if (syntax_.blanks.empty() && is_known(best.text) && is_known(rest))
        fail_at(best.offset,
                {"'", longer.text, "' may be one name or two; rename one so that it has no space"});
      best = longer;
      end = position_;
    }
    position_ = end;
    return best;
  }

  void require_utf8(std::string_view name, std::size_t offset) const {
    if (!is_utf8(name)) fail_at(offset, {"a name or state here is not UTF-8 text; save the file as UTF-8"});
  }

  /// Skips tokens up to and including a semicolon. Without one the next attribute would be lost, so a `=`
  /// outside brackets is an error.
  void skip_statement() {
    std::size_t depth = 0;
    std::ptrdiff_t parentheses = 0;
    for (Token token = next(); depth > 0 || !token.is(";"); token = next()) {
      if (token.is("{")) ++depth;
      parentheses += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      if (token.is_end() || (token.is("=") && depth == 0 && parentheses == 0) ||
          (token.is("}") && depth-- == 0))
        unexpected(token, "';'");
    }
  }

  /// A number in the C locale's spelling. One that the type cannot hold is an error, not rounded to zero.
  template <typename Number>
  requires std::is_arithmetic_v<Number> Number number(std::string_view what) {
    const std::size_t start = offset();
    const std::size_t sign = start + 1 < text_.size() && text_[start] == '+' && text_[start + 1] != '-' ? 1 : 0;
    Number value{};
    const auto [end, error] =
        detail::read_number(text_.data() + start + sign, text_.data() + text_.size(), value);
    const auto stop = static_cast<std::size_t>(end - text_.data());
    if (error == std::errc::result_out_of_range)
      fail_at(start, {next().text, " is out of the range of ", what, " in this number type"});
    if (error != std::errc{} || continues_word(stop)) unexpected(next(), what);
    position_ = stop;
    return value;
  }

  /// Skips raw text up to and including the first of `stops` outside quotation marks, and returns that stop.
  /// Quotations end with their line.
  char skip_past(std::string_view stops) {
    for (bool quoted = false; position_ < text_.size();) {
      const char c = text_[position_++];
      quoted = c == '"' ? !quoted : quoted && c != '\n' && c != '\r';
      if (!quoted && stops.find(c) != std::string_view::npos) return c;
    }
    return '\0';
  }

  [[nodiscard]] bool on_one_line(std::size_t from, std::size_t to) const noexcept {
    return text_.substr(from, to - from).find_first_of("\r\n") == std::string_view::npos;
  }

  /// Runs `action`, and gives an error from it this place in the file.
  template <std::invocable Action>
  decltype(auto) at(std::size_t offset, const Action& action) const {
    try {
      return action();
    } catch (const InvalidModel& error) {
      fail_at(offset, {error.what()});
    } catch (const InvalidArgument& error) {
      fail_at(offset, {error.what()});
    }
  }

  [[noreturn]] void unexpected(const Token& token, std::string_view what) const {
    if (token.is_end())
      fail_at(token.offset, {"expected ", what,
                             text_.size() < whole_.size() ? ", but its element ends" : ", but the file ends"});
    fail_at(token.offset, {"expected ", what, ", found '", token.text.substr(0, 60), "'"});
  }

  [[noreturn]] SEPSET_COLD void fail_at(std::size_t offset,
                                        std::initializer_list<detail::Piece> message) const {
    std::size_t line = 1;
    std::size_t line_start = 0;
    for (std::size_t i = 0; i < offset; ++i) {
      if (whole_[i] != '\n' && (whole_[i] != '\r' || whole_.substr(i, 2) == "\r\n")) continue;
      ++line;
      line_start = i + 1;
    }
    detail::fail<FileError>({source_, ":", line, ":", offset - line_start + 1, ": ", detail::text(message)});
  }

 private:
  enum class Kind : std::uint8_t { word, blank, punctuation, quote, maybe_comment };

  [[nodiscard]] Kind kind(std::size_t offset) const noexcept {
    return kinds_[static_cast<unsigned char>(text_[offset])];
  }

  bool extend(Token& words) noexcept {
    const std::size_t start = text_.find_first_not_of(' ', position_);
    if (words.quoted || start == position_ || !continues_word(start)) return false;
    for (position_ = start; continues_word(position_);) ++position_;
    words.text = text_.substr(words.offset, position_ - words.offset);
    return true;
  }

  [[nodiscard]] bool starts_comment(std::size_t offset) const noexcept {
    const std::string_view rest = text_.substr(offset);
    return rest.starts_with(syntax_.line_comment) || (syntax_.block_comments && rest.starts_with("/*"));
  }

  [[nodiscard]] bool continues_word(std::size_t offset) const noexcept {
    return offset < text_.size() &&
           (kind(offset) == Kind::word || (kind(offset) == Kind::maybe_comment && !starts_comment(offset)));
  }

  void skip_blanks() {
    while (true) {
      while (position_ < text_.size() && kind(position_) == Kind::blank) ++position_;
      if (position_ == text_.size() || kind(position_) != Kind::maybe_comment || !starts_comment(position_))
        return;
      if (text_.substr(position_).starts_with(syntax_.line_comment)) {
        position_ = std::min(text_.find_first_of("\r\n", position_), text_.size());
      } else {
        const std::size_t end = text_.find("*/", position_ + 2);
        if (end == std::string_view::npos) fail_at(position_, {"this comment is never closed"});
        position_ = end + 2;
      }
    }
  }

  std::string_view whole_;
  std::string_view text_;  // Up to where tokens are read.
  std::string_view source_;
  Syntax syntax_;
  std::array<Kind, 256> kinds_{};
  std::size_t position_;
  std::size_t most_words_ = 1;  // In a phrase so far.
};

}  // namespace sepset::io
