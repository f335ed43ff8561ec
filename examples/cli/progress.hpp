#pragma once

#include <unistd.h>

#include <iostream>
#include <utility>

namespace cli {

/// Counts on standard error, if that is a terminal.
class Progress {
 public:
  explicit Progress(bool wanted = true) : wanted_(wanted && isatty(STDERR_FILENO) != 0) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  [[nodiscard]] bool is_wanted() const { return wanted_; }

  void clear() {
    if (std::exchange(shown_, false)) std::cerr << "\033[K";
  }

  void show(std::size_t count, const char* unit = "cases") {
    if (!wanted_) return;
    std::cerr << count << ' ' << unit << "\033[K\r" << std::flush;
    shown_ = true;
  }

 private:
  bool wanted_;
  bool shown_ = false;
};

}  // namespace cli
