#include "sim/studies/sweep/notices.h"

#include <fmt/core.h>

namespace swsim {
namespace {

std::string without_percentages(const std::string& text) {
  std::string rest;
  for (const char c : text) {
    if (c == '%') rest.erase(rest.find_last_not_of("0123456789.") + 1);
    rest += c;
  }
  return rest;
}

}  // namespace

void SweepNotices::add(const std::string& label, const std::vector<std::string>& notices) {
  ++points_;
  for (const std::string& notice : notices) {
    const auto [entry, fresh] = kind_of_.emplace(without_percentages(notice), kinds_.size());
    if (fresh) kinds_.push_back({notice, label});
    Kind& kind = kinds_[entry->second];
    ++kind.points;
    kind.varies = kind.varies || notice != kind.text;
  }
}

std::vector<std::string> SweepNotices::texts(const std::set<std::string>& except) const {
  std::vector<std::string> texts;
  texts.reserve(kinds_.size());
  for (const Kind& kind : kinds_) {
    if (except.contains(kind.text)) continue;
    const std::string others = kind.points > 1 ? fmt::format(" (and {} more)", kind.points - 1) : "";
    texts.push_back(kind.points == points_ && !kind.varies
                        ? kind.text
                        : fmt::format("{}{}: {}", kind.label, others, kind.text));
  }
  return texts;
}

}  // namespace swsim
