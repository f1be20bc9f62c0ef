#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "sim/host/console.h"
#include "sim/report/json.h"

namespace swsim {
namespace {

namespace json = boost::json;

/// Boost.JSON would write 1.5 as 1.5E0. Fourteen digits survive its parser, which does not round exactly.
std::string number_text(double number) {
  return std::isfinite(number) ? fmt::format("{:.14g}", number) : "null";
}

bool holds_only_scalars(const json::value& value) {
  if (const json::array* items = value.if_array()) {
    return std::all_of(items->begin(), items->end(), [](const auto& item) { return item.is_primitive(); });
  }
  const json::object& members = value.get_object();
  return std::all_of(members.begin(), members.end(), [](const auto& m) { return m.value().is_primitive(); });
}

void print_json(std::string& out, const json::value& value, int depth) {
  if (value.is_primitive()) {
    out += value.is_double() ? number_text(value.get_double()) : json::serialize(value);
    return;
  }
  const bool one_line = depth > 0 && holds_only_scalars(value);
  bool first = true;
  const auto begin_item = [&] {
    if (!first) out += one_line ? ", " : ",";
    if (!one_line) out.append("\n").append(2 * (depth + 1), ' ');
    first = false;
  };
  out += value.is_array() ? '[' : '{';
  if (value.is_array()) {
    for (const json::value& item : value.get_array()) {
      begin_item();
      print_json(out, item, depth + 1);
    }
  } else {
    for (const json::key_value_pair& member : value.get_object()) {
      begin_item();
      out += json::serialize(member.key()) + ": ";
      print_json(out, member.value(), depth + 1);
    }
  }
  if (!one_line) out.append("\n").append(2 * depth, ' ');
  out += value.is_array() ? ']' : '}';
}

}  // namespace

std::string json_text(const json::value& value) {
  std::string out;
  print_json(out, value, 0);
  return valid_utf8(out) + (value.is_primitive() ? "" : "\n");
}

}  // namespace swsim
