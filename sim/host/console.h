// Messages and progress, on standard error.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace swsim {

void log_status(std::string_view message);
void log_notice(std::string_view message);
void log_error(std::string_view message);

/// Replaces each byte that is not part of a UTF-8 character by U+FFFD. Names from files may hold anything.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 with control characters other than newlines spelled out, so that a name cannot drive a
/// terminal.
std::string printable(std::string_view text);

/// Estimates how long a job may still take, once it has seen enough of it.
class TimeLeft {
 public:
  /// Takes the share that is done at a time, and returns seconds.
  std::optional<double> observe(double seconds, double share);

 private:
  std::optional<double> first_time_;  ///< of the first step: what came before was preparation
  double first_share_ = 0;
  double last_share_ = 0;
  int steps_ = 0;
};

/// Shows how far a long job is and how long it may still take: one line that is rewritten on a terminal, and
/// a line now and then in a log. A short job shows nothing.
class Progress {
 public:
  explicit Progress(std::string label);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// `share` runs from 0 to 1.
  void update(double share, std::string_view detail = "");
  /// Names a stage of unknown length. Stages that follow each other quickly are not all shown.
  void announce(std::string_view stage);

 private:
  using Clock = std::chrono::steady_clock;

  void show(const std::string& line);

  std::string label_;
  bool terminal_;
  Clock::time_point start_;
  Clock::time_point next_;
  Clock::time_point next_stage_ = next_;
  TimeLeft time_left_;
};

}  // namespace swsim
