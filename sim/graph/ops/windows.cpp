// Convolutions and pooling.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/base/units.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxWindowStep = 1 << 20;

/// An attribute with `count` entries, each `least` unless given.
Ints window_list(Draft& d, const std::string& key, std::size_t count, std::int64_t least) {
  Ints list = d.node.has(key) ? d.node.integers(key) : Ints(count, least);
  if (list.size() != count) {
    d.fail(fmt::format("'{}' has {} entries, but {} needs {}", key, list.size(), d.describe(0), count));
  }
  for (const std::int64_t item : list) {
    if (item < least || item > kMaxWindowStep) {
      d.fail(fmt::format("'{}' holds {}; the range is {} to {}", key, item, least, kMaxWindowStep));
    }
  }
  d.set(key, list);
  return list;
}

struct WindowGeometry {
  std::size_t axes = 0;
  Ints kernel, strides, dilations, pads;
  std::string auto_pad;

  std::int64_t span(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  bool same() const { return auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER"; }

  void split_padding(std::size_t axis, std::int64_t total) {
    pads[axis] = total < 0 ? 0 : auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads[axes + axis] = total - pads[axis];
  }
};

WindowGeometry read_geometry(Draft& d) {
  d.expect_rank(0, 3, 5);
  WindowGeometry g;
  g.axes = d.rank(0) - 2;
  g.kernel = window_list(d, "kernel_shape", g.axes, 1);
  g.strides = window_list(d, "strides", g.axes, 1);
  g.dilations = window_list(d, "dilations", g.axes, 1);
  g.pads = window_list(d, "pads", 2 * g.axes, 0);
  g.auto_pad = d.node.text("auto_pad");
  d.node.attributes.erase("auto_pad");
  if (g.auto_pad == "VALID") g.pads.assign(2 * g.axes, 0);
  return g;
}

/// Resolves the padding and gives the output's shape.
Shape slide(Draft& d, WindowGeometry& g, std::int64_t channels, bool ceil_mode) {
  const Shape x = d.shape(0);
  Shape y = {x[0], channels};
  for (std::size_t a = 0; a < g.axes; ++a) {
    const std::int64_t size = x[a + 2];
    const std::int64_t stride = g.strides[a];
    if (g.same())
      g.split_padding(a, std::max<std::int64_t>(0, (ceil_div(size, stride) - 1) * stride + g.span(a) - size));
    const std::int64_t room = size + g.pads[a] + g.pads[g.axes + a] - g.span(a);
    std::int64_t steps = room < 0 ? -1 : room / stride;
    // Rounding up adds a window only if that starts before the input ends.
    if (ceil_mode && g.auto_pad == "NOTSET" && room > -stride && steps * stride < room &&
        (steps + 1) * stride < size + g.pads[a]) {
      ++steps;
    }
    if (steps < 0) {
      d.fail(fmt::format("mismatched shapes: the window spans {}, more than axis {} of {} with its padding",
                         g.span(a), a + 2, d.describe(0)));
    }
    y.push_back(steps + 1);
  }
  d.set("pads", g.pads);
  return y;
}

WindowGeometry read_filter_geometry(Draft& d) {
  if (d.node.op == "Conv" || d.node.op == "ConvTranspose") d.expect_floating();
  d.expect_same_type(1, 0);
  d.expect_rank(0, 3, 5);
  d.expect_rank(1, d.rank(0), d.rank(0));
  const Shape w = d.shape(1);
  const Ints kernel(w.begin() + 2, w.end());
  if (d.node.has("kernel_shape") && d.node.integers("kernel_shape") != kernel) {
    d.fail("mismatched shapes: kernel_shape differs from the weights " + d.describe(1));
  }
  d.set("kernel_shape", kernel);
  const std::int64_t group = d.node.integer("group");
  if (group < 1 || group > kMaxElements || w[0] % group != 0) {
    d.fail(
        fmt::format("mismatched shapes: the weights {} do not split into {} groups", d.describe(1), group));
  }
  return read_geometry(d);
}

void expect_channels(const Draft& d, std::int64_t channels) {
  if (d.shape(0)[1] == channels) return;
  d.fail(fmt::format("mismatched shapes: {} has {} channels, but the weights {} with group = {} take {}",
                     d.describe(0), d.shape(0)[1], d.describe(1), d.node.integer("group"), channels));
}

void prepare_conv(Draft& d) {
  WindowGeometry g = read_filter_geometry(d);
  const Shape w = d.shape(1);
  expect_channels(d, capped_product(w[1], d.node.integer("group")));
  d.expect_shape(2, {w[0]});
  d.yield(slide(d, g, w[0], false));
}

void prepare_conv_transpose(Draft& d) {
  WindowGeometry g = read_filter_geometry(d);
  const Shape x = d.shape(0);
  expect_channels(d, d.shape(1)[0]);
  Shape y = {x[0], capped_product(d.shape(1)[1], d.node.integer("group"))};
  d.expect_shape(2, {y[1]});
  const Ints extra = window_list(d, "output_padding", g.axes, 0);
  Ints wanted = d.take_integers("output_shape", 3).value_or(Ints{});
  if (wanted.size() == g.axes + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != g.axes)
    d.fail("'output_shape' needs one entry for each spatial axis");
  for (std::size_t a = 0; a < g.axes; ++a) {
    const std::int64_t full = (x[a + 2] - 1) * g.strides[a] + g.span(a) + extra[a];
    if (!wanted.empty() || g.same())
      g.split_padding(a, full - (wanted.empty() ? x[a + 2] * g.strides[a] : wanted[a]));
    y.push_back(full - g.pads[a] - g.pads[g.axes + a]);
    if (y.back() < 1) d.fail("the padding leaves nothing of the output");
    g.pads[g.axes + a] -= extra[a];
  }
  d.node.attributes.erase("output_padding");
  d.set("pads", g.pads);
  d.yield(y);
}

void prepare_pool(Draft& d) {
  if (d.node.op == "AveragePool") d.expect_floating();
  WindowGeometry g = read_geometry(d);
  d.yield(slide(d, g, d.shape(0)[1], d.node.integer("ceil_mode") != 0));
  d.node.attributes.erase("ceil_mode");
  for (std::size_t i = 0; i < g.pads.size(); ++i) {
    if (g.pads[i] >= g.span(i % g.axes)) d.fail("'pads' must be smaller than the window");
  }
}

/// Where one tap of the window falls in a plane of `source`, for positions `first` to `last` (exclusive) of a
/// plane of `sliding`: an offset, or one of these.
constexpr std::int64_t kInPadding = -1;
constexpr std::int64_t kPastPadding = -2;

Ints tap_offsets(const Node& node, const Shape& source, const Shape& sliding, std::int64_t tap,
                 std::int64_t first, std::int64_t last) {
  const Ints& kernel = node.integers("kernel_shape");
  const Ints& strides = node.integers("strides");
  const Ints& dilations = node.integers("dilations");
  const Ints& pads = node.integers("pads");
  Ints offsets(last - first);
  for (std::size_t a = 0; a < kernel.size(); ++a) {
    const std::int64_t shift = tap / loops::size_from(kernel, a + 1) % kernel[a] * dilations[a] - pads[a];
    const std::int64_t inner = loops::size_from(sliding, a + 3);
    const std::int64_t size = source[a + 2];
    for (std::int64_t position = first; position < last; ++position) {
      const std::int64_t index = position / inner % sliding[a + 2] * strides[a] + shift;
      std::int64_t& offset = offsets[position - first];
      if (index < 0 || index >= size) {
        offset = std::min(offset, index >= size + pads[kernel.size() + a] ? kPastPadding : kInPadding);
      } else if (offset >= 0) {
        offset = offset * size + index;
      }
    }
  }
  return offsets;
}

void add_channel_bias(const Evaluation& e) {
  if (e.in[2] == nullptr) return;
  Tensor bias = *e.in[2];
  bias.shape.resize(e.y().shape.size() - 1, 1);
  loops::combine_into(e.y(), bias, loops::add);
}

/// Gathers the windows of a run of output positions into columns, and multiplies the weights by them.
void evaluate_conv(const Evaluation& e) {
  constexpr std::int64_t kRun = 248;  // rows a power of two apart would evict each other from the cache
  const Tensor& x = e.x();
  const Tensor& w = *e.in[1];
  Tensor& y = e.y();
  const std::int64_t groups = e.node.integer("group");
  const std::int64_t filters = w.shape[0] / groups;
  const std::int64_t channels = w.shape[1];
  const std::int64_t taps = loops::size_from(w.shape, 2);
  const std::int64_t x_plane = loops::size_from(x.shape, 2);
  const std::int64_t y_plane = loops::size_from(y.shape, 2);
  for (std::int64_t first = 0; first < y_plane && channels > 0; first += kRun) {
    const std::int64_t run = std::min(kRun, y_plane - first);
    std::vector<Ints> offsets(taps);
    for (std::int64_t t = 0; t < taps; ++t)
      offsets[t] = tap_offsets(e.node, x.shape, y.shape, t, first, first + run);
    std::vector<double> columns(channels * taps * run);
    for (std::int64_t slab = 0; slab < x.shape[0] * groups; ++slab) {
      auto column = columns.begin();
      for (std::int64_t c = 0; c < channels; ++c) {
        const double* plane = x.data.data() + (slab * channels + c) * x_plane;
        for (const Ints& of_tap : offsets) {
          for (const std::int64_t offset : of_tap) *column++ = offset < 0 ? 0 : plane[offset];
        }
      }
      loops::multiply_add(filters, run, channels * taps, &w.data[slab % groups * filters * channels * taps],
                          columns.data(), &y.data[slab * filters * y_plane + first], y_plane);
    }
  }
  add_channel_bias(e);
}

void evaluate_conv_transpose(const Evaluation& e) {
  const Tensor& x = e.x();
  const Tensor& w = *e.in[1];
  Tensor& y = e.y();
  const std::int64_t channels = w.shape[0] / e.node.integer("group");
  const std::int64_t filters = w.shape[1];
  const std::int64_t taps = loops::size_from(w.shape, 2);
  const std::int64_t x_plane = loops::size_from(x.shape, 2);
  const std::int64_t y_plane = loops::size_from(y.shape, 2);
  for (std::int64_t t = 0; t < taps && !x.data.empty(); ++t) {
    const Ints offsets = tap_offsets(e.node, y.shape, x.shape, t, 0, x_plane);
    for (std::int64_t plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
      for (std::int64_t m = 0; m < filters; ++m) {
        const double weight = w.data[(plane % x.shape[1] * filters + m) * taps + t];
        double* to = &y.data[(plane / channels * filters + m) * y_plane];
        for (std::int64_t i = 0; i < x_plane; ++i) {
          if (offsets[i] >= 0) to[offsets[i]] += weight * x.data[plane * x_plane + i];
        }
      }
    }
  }
  add_channel_bias(e);
}

void evaluate_pool(const Evaluation& e) {
  const Tensor& x = e.x();
  Tensor& y = e.y();
  const bool average = e.node.op == "AveragePool";
  const std::int64_t least_counted = average && e.node.integer("count_include_pad") != 0 ? kInPadding : 0;
  const std::int64_t x_plane = loops::size_from(x.shape, 2);
  const std::int64_t y_plane = loops::size_from(y.shape, 2);
  if (!average) y.data.assign(y.data.size(), -std::numeric_limits<double>::infinity());
  std::vector<double> counts(y_plane);
  for (std::int64_t t = 0; t < element_count(e.node.integers("kernel_shape")); ++t) {
    const Ints offsets = tap_offsets(e.node, x.shape, y.shape, t, 0, y_plane);
    for (std::int64_t i = 0; i < y_plane; ++i) counts[i] += offsets[i] >= least_counted;
    for (std::int64_t plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
      for (std::int64_t i = 0; i < y_plane; ++i) {
        if (offsets[i] < 0) continue;
        double& item = y.data[plane * y_plane + i];
        const double tap = x.data[plane * x_plane + offsets[i]];
        item = average ? item + tap : loops::maximum(item, tap);
      }
    }
  }
  for (std::size_t i = 0; average && i < y.data.size(); ++i) y.data[i] /= counts[i % y_plane];
}

std::int64_t macs_of_conv(const Graph& graph, const Node& node) {
  const ValueId sliding = node.op == "ConvTranspose" ? node.inputs[0] : node.outputs[0];
  return capped_product(element_count(graph.shape(sliding)),
                        loops::size_from(graph.shape(node.inputs[1]), 1));
}

void needs_of_conv(const NeedFlow& flow) {
  flow.weigh(0, 1, 2,
             macs_of_conv(flow.graph, flow.node) / element_count(flow.graph.shape(flow.node.outputs[0])));
}

std::vector<AttributeRule> window_rules(std::vector<AttributeRule> rules) {
  for (const char* name : {"strides", "dilations", "pads"}) rules.push_back(rule::integers(name));
  rules.push_back(rule::choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  return rules;
}

}  // namespace

void add_window_operators(OperatorTable& table) {
  using namespace rule;
  const AttributeRule kernel = integers("kernel_shape");
  table.push_back({"Conv", 2, 3, 1,
                   window_rules({kernel, integer("group", 1), text("schedule.plan"),
                                 integer("schedule.column_block"), text("schedule.kernel")}),
                   prepare_conv, evaluate_conv, needs_of_conv, macs_of_conv});
  table.push_back(
      {"ConvTranspose", 2, 3, 1,
       window_rules({kernel, integer("group", 1), integers("output_padding"), integers("output_shape")}),
       prepare_conv_transpose, evaluate_conv_transpose, needs_of_conv, macs_of_conv});
  table.push_back({"MaxPool", 1, 1, 1,
                   window_rules({required(kernel), flag("ceil_mode"), ignored("storage_order")}),
                   prepare_pool, evaluate_pool, needs_same_of_first});
  table.push_back({"AveragePool", 1, 1, 1,
                   window_rules({required(kernel), flag("ceil_mode"), flag("count_include_pad")}),
                   prepare_pool, evaluate_pool, needs_same_of_first});
}

}  // namespace swsim
