// What must not depend on the standard library or the processor.

#include <limits>
#include <sepset/core/number_text.hpp>
#include <sepset/core/random.hpp>
#include <sepset/io/model_files.hpp>

#include "support/testing.hpp"

using namespace sepset;

TEST_CASE("long doubles are read as the compiler reads them", "[core]") {
  const auto check = [](std::string_view text, long double expected, std::size_t unread = 0,
                        std::errc error = {}) {
    INFO(text);
    long double number = 7;
    const auto result = sepset::detail::read_number(text.data(), text.data() + text.size(), number);
    CHECK(number == expected);
    CHECK(result.ptr == text.data() + text.size() - unread);
    CHECK(result.ec == error);
  };
  check("0.1", 0.1L);
  check("-.25E+3 ]", -250, 2);
  check("12.e", 12, 1);
  check("1.000000000000000001e-300", 1.000000000000000001e-300L);
  check("0.00e99999999999999999999", 0);
  check("inf", std::numeric_limits<long double>::infinity());
  check("0x10", 0, 3);
  check("+1", 7, 2, std::errc::invalid_argument);
  check("", 7, 0, std::errc::invalid_argument);
  check("1e5000", 7, 0, std::errc::result_out_of_range);
  check("1.5e-99999999999999999999", 7, 0, std::errc::result_out_of_range);
}

TEST_CASE("long doubles keep every bit as text", "[core]") {
  using Limits = std::numeric_limits<long double>;
  for (const long double number :
       {0.0L, 1 / 3.0L, 1 + Limits::epsilon(), Limits::max(), -Limits::min(), Limits::infinity()}) {
    const std::string text = sepset::detail::shortest_text(number);
    long double again = 7;
    sepset::detail::read_number(text.data(), text.data() + text.size(), again);
    CHECK(again == number);
  }

  using Field = MarkovRandomField<Table<long double>>;
  Field field;
  const std::vector<long double> entries{1 / 3.0L, 3 * Limits::min()};
  field.add_factor({field.add_variable("a", 2)}, entries);
  parse_sepset<Field>(to_sepset(field)).for_each_factor([&](auto /*scope*/, const auto& table, Index /*id*/) {
    CHECK(std::ranges::equal(table.values(), entries));
  });
}
