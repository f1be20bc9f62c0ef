#include "sim/host/console.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <boost/locale/utf.hpp>
#include <cmath>
#include <cstdio>

namespace swsim {
namespace {

using namespace std::chrono_literals;

bool progress_on_screen = false;

void erase_progress() {
  if (std::exchange(progress_on_screen, false)) std::fputs("\r\033[K", stderr);
}

void log_line(spdlog::level::level_enum level, std::string_view prefix, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("swsim", std::make_shared<spdlog::sinks::stderr_sink_st>());
    made.set_pattern("%n: %v");
    return made;
  }();
  erase_progress();
  logger.log(level, "{}{}", prefix, printable(message));
}

std::string rough_duration(double seconds) {
  const auto whole = std::llround(std::ceil(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  const auto minutes = (whole + 30) / 60;
  return minutes < 100 ? fmt::format("{} min", minutes)
                       : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

/// A line that wraps could not be rewritten. The end is kept, since it holds the figures.
std::string fit_terminal(const std::string& line) {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 8 || line.size() < size.ws_col)
    return line;
  return "..." + line.substr(line.size() - (size.ws_col - 4));
}

}  // namespace

void log_status(std::string_view message) {
  log_line(spdlog::level::info, "", message);
}

void log_notice(std::string_view message) {
  log_line(spdlog::level::warn, "notice: ", message);
}

void log_error(std::string_view message) {
  log_line(spdlog::level::err, "error: ", message);
}

std::string valid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string valid;
  valid.reserve(text.size());
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* next = at;
    const utf::code_point point = utf::utf_traits<char>::decode(next, end);
    if (point == utf::illegal || point == utf::incomplete) {
      valid += "\uFFFD";
      ++at;
    } else {
      valid.append(at, next);
      at = next;
    }
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < ' ' && c != '\n') || byte == 0x7f) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += c;
    }
  }
  return shown;
}

std::optional<double> TimeLeft::observe(double seconds, double share) {
  // The first parts of a job may be far slower than the rest. With a tenth done, the estimate is at most nine
  // times what that took; otherwise only many steps over a long time make it worth showing.
  constexpr double kTellingShare = 0.1;
  constexpr int kTellingSteps = 20;
  constexpr double kTellingSeconds = 10;
  if (share <= 0 || share >= 1) return std::nullopt;
  if (!first_time_) {
    first_time_ = seconds;
    first_share_ = last_share_ = share;
  }
  steps_ += share > std::exchange(last_share_, share) ? 1 : 0;
  const double spent = seconds - *first_time_;
  const double done = share - first_share_;
  if (done < kTellingShare && (steps_ < kTellingSteps || spent < kTellingSeconds)) return std::nullopt;
  return spent / done * (1 - share);
}

Progress::Progress(std::string label)
    : label_(std::move(label)),
      terminal_(isatty(STDERR_FILENO) != 0),
      start_(Clock::now()),
      next_(start_ + (terminal_ ? 500ms : 2s)) {}

Progress::~Progress() {
  erase_progress();
}

void Progress::update(double share, std::string_view detail) {
  const Clock::time_point now = Clock::now();
  const auto left = time_left_.observe(std::chrono::duration<double>(now - start_).count(), share);
  if (now < next_) return;
  std::string line = fmt::format("{}: {:.0f}%", label_, std::floor(100 * share));
  if (!detail.empty()) line += fmt::format(", {}", detail);
  if (left) line += fmt::format(", about {} left", rough_duration(*left));
  show(line);
}

void Progress::announce(std::string_view stage) {
  if (Clock::now() < next_stage_) return;
  show(fmt::format("{}: {}", label_, stage));
  next_stage_ = next_;
}

void Progress::show(const std::string& line) {
  const Clock::time_point now = Clock::now();
  if (terminal_) {
    fmt::print(stderr, "\r{}\033[K", printable(fit_terminal(line)));
    progress_on_screen = true;
    next_ = now + 100ms;
  } else {
    log_status(line);
    // Ever rarer, so that a night's log stays short.
    next_ = now + std::max<Clock::duration>(5s, (now - start_) / 10);
  }
}

}  // namespace swsim
