#include "sim/report/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/report/json.h"

namespace swsim {
namespace {

/// Perfetto calls a group of tracks a process, and a track a thread.
struct Track {
  int process = 0;
  int thread = 0;
};

std::string json_string(std::string_view text) {
  return json_text(boost::json::value(text));
}

/// Writes one run: a process for its kernels, and one for each core group.
class TimelineWriter {
 public:
  TimelineWriter(std::string& out, const RunResult& result, int first_process, std::string prefix)
      : out_(out),
        result_(result),
        config_(result.request.config),
        kernels_(first_process),
        prefix_(std::move(prefix)) {}

  void write() {
    name_process(kernels_, "kernels");
    for (int group = 0; group < config_.core_groups; ++group) {
      name_process(process_of(group), fmt::format("core group {}", group));
    }
    for (const KernelResult& kernel : result_.kernels) {
      now_ = kernel.start.value_or(now_);
      first_group_ = kernel.first_group;
      write_launch(kernel);
      for (const Span& span : kernel.simulated.timeline) write_span(span);
      now_ += kernel.simulated.cycles;
    }
  }

 private:
  enum Thread { kLaunches, kMpe, kDma, kMemory, kFirstCpe };

  int process_of(int group) const { return kernels_ + 1 + first_group_ + group; }

  void write_launch(const KernelResult& kernel) {
    const Cycles cycles = kernel.simulated.cycles;
    slice(track(kernel.start ? process_of(0) : kernels_, kLaunches), kernel.name, 0, cycles,
          fmt::format(R"("ops":{},"cycles":{})",
                      json_string(fmt::format("{}", fmt::join(kernel.report.ops, " "))), cycles));
    const Cycles started = std::min(config_.mpe.launch, cycles);
    const Cycles joining = std::max(started, cycles - config_.mpe.join);
    const bool serial = cycles_of(kernel.simulated.breakdown, Cause::kMpe) > 0;
    for (int group = 0; group < kernel.groups; ++group) {
      const Track mpe = track(process_of(group), kMpe);
      slice(mpe, "launch", 0, started);
      if (serial) slice(mpe, "serial work", started, joining);
      slice(mpe, "join", joining, cycles);
    }
  }

  void write_span(const Span& span) {
    const std::string suffix = span.extrapolated ? " (extrapolated)" : "";
    const Cycles end = span.start + span.cycles;
    if (span.track == Span::Track::kCpe) {
      const int cpes = config_.cpes_per_group();
      slice(track(process_of(span.unit / cpes), kFirstCpe + span.unit % cpes),
            std::string(kCauseNames[static_cast<std::size_t>(span.cause)]) + suffix, span.start, end);
    } else if (span.cycles > 0) {
      const double rate = static_cast<double>(span.bytes) * config_.clock / static_cast<double>(span.cycles);
      const bool dma = span.track == Span::Track::kDma;
      slice(track(process_of(span.unit), dma ? kDma : kMemory), (dma ? "transfers" : "accesses") + suffix,
            span.start, end, fmt::format(R"("bytes":{},"GB/s":{:.2f})", span.bytes, rate / 1e9));
    }
  }

  /// Names a track when it is first used. Thread numbers must be unique in the whole file.
  Track track(int process, int thread) {
    const Track track{process, process * (kFirstCpe + config_.cpes_per_group()) + thread};
    if (!named_.insert(track.thread).second) return track;
    constexpr std::array<std::string_view, kFirstCpe> kNames = {"launches", "MPE", "DMA", "memory"};
    const int cpe = thread - kFirstCpe;
    metadata(track, "thread",
             cpe < 0 ? std::string(kNames[thread])
                     : fmt::format("CPE {},{}", cpe / config_.mesh.columns, cpe % config_.mesh.columns));
    return track;
  }

  void name_process(int process, const std::string& name) {
    metadata({process, 0}, "process", prefix_ + name);
  }

  void metadata(const Track& track, std::string_view what, const std::string& name) {
    const std::string head =
        fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{})", track.process, track.thread, what);
    out_ += fmt::format("{}_name\",\"args\":{{\"name\":{}}}}},\n", head, json_string(name));
    out_ += fmt::format("{}_sort_index\",\"args\":{{\"sort_index\":{}}}}},\n", head,
                        track.process + track.thread);
  }

  /// Both ends are rounded to Perfetto's nanoseconds, so that neighbours never overlap.
  void slice(const Track& track, const std::string& name, Cycles start, Cycles end,
             const std::string& args = "") {
    const auto nanoseconds = [&](Cycles at) {
      return std::llround(1e9 * static_cast<double>(now_ + at) / config_.clock);
    };
    const auto from = nanoseconds(start);
    const auto length = nanoseconds(end) - from;
    if (length <= 0) return;
    out_ += fmt::format(R"({{"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03},"name":{}{}}},)"
                        "\n",
                        track.process, track.thread, from / 1000, from % 1000, length / 1000, length % 1000,
                        json_string(name), args.empty() ? "" : R"(,"args":{)" + args + "}");
  }

  std::string& out_;
  const RunResult& result_;
  const Config& config_;
  int kernels_;
  std::string prefix_;
  Cycles now_ = 0;
  int first_group_ = 0;
  std::set<int> named_;
};

}  // namespace

std::string timeline_json(const std::vector<RunResult>& runs) {
  std::string out = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
  int process = 1;
  for (const RunResult& result : runs) {
    TimelineWriter(out, result, process, runs.size() > 1 ? name_of(result.request.compile.fusion) + ": " : "")
        .write();
    process += 1 + result.request.config.core_groups;
  }
  if (out.ends_with(",\n")) out.erase(out.size() - 2, 1);
  return out + "]}\n";
}

}  // namespace swsim
