#include "models/chip/timeline.h"

#include <cmath>

namespace swsim::cores {
namespace {

constexpr int kDmaTotal = 0;
constexpr int kPinTotal = 1;

/// Adds spans to a track in order, counting time from the launch's call and making room for the gaps.
class TrackWriter {
 public:
  TrackWriter(std::vector<Span>& spans, Cycles called, const std::vector<Skipped::Gap>& gaps)
      : spans_(spans), first_(spans.size()), shift_(-called), gap_(gaps.begin()), gaps_end_(gaps.end()) {}

  /// `typical` is the whole track as one span, and stands for what was left out.
  void add(Span span, const Span& typical) {
    for (; gap_ != gaps_end_ && gap_->time < span.start + span.cycles; ++gap_) {
      if (gap_->time > span.start) {
        const Span head = part_of(span, gap_->time - span.start);
        append(head);
        span.start += head.cycles;
        span.cycles -= head.cycles;
        span.bytes -= head.bytes;
      }
      Span left_out = part_of(typical, gap_->cycles);
      left_out.start = span.start;
      left_out.extrapolated = true;
      append(left_out);
      shift_ += gap_->cycles;
    }
    append(span);
  }

 private:
  static Span part_of(Span span, Cycles cycles) {
    span.bytes = std::llround(static_cast<double>(span.bytes) * static_cast<double>(cycles) /
                              static_cast<double>(span.cycles));
    span.cycles = cycles;
    return span;
  }

  void append(Span span) {
    span.start += shift_;
    if (span.track != Span::Track::kCpe && span.bytes == 0) return;
    if (span.track == Span::Track::kCpe && spans_.size() > first_ && spans_.back().cause == span.cause &&
        spans_.back().extrapolated == span.extrapolated) {
      spans_.back().cycles += span.cycles;
    } else {
      spans_.push_back(span);
    }
  }

  std::vector<Span>& spans_;
  std::size_t first_;
  Cycles shift_;
  std::vector<Skipped::Gap>::const_iterator gap_;
  std::vector<Skipped::Gap>::const_iterator gaps_end_;
};

/// At most this many gaps are drawn, since each one adds two spans to every track.
std::vector<Skipped::Gap> fewer_gaps(std::vector<Skipped::Gap> gaps, std::size_t most) {
  std::sort(gaps.begin(), gaps.end(),
            [](const Skipped::Gap& a, const Skipped::Gap& b) { return a.time < b.time; });
  const std::size_t together = (gaps.size() + most - 1) / most;
  std::vector<Skipped::Gap> merged;
  for (std::size_t index = 0; index < gaps.size(); ++index) {
    if (index % together == 0) merged.push_back({.time = gaps[index].time});
    merged.back().cycles += gaps[index].cycles;
  }
  return merged;
}

}  // namespace

Timeline::Timeline(const Config& config, std::int64_t spans, Cycles started, MemoryProbe probe)
    : started_(started),
      most_samples_(std::max<std::int64_t>(spans / (config.cpes() + 2 * config.core_groups), 1)),
      probe_(std::move(probe)),
      cpes_(config.cpes(), Track{{Sample{.time = started}}}),
      groups_(config.core_groups, Track{{Sample{.time = started}}}) {}

void Timeline::Track::add(const Sample& sample, std::size_t most) {
  samples.push_back(sample);
  while (samples.size() > most) {
    step = std::max(2 * step, (sample.time - samples.front().time) / static_cast<Cycles>(most));
    std::size_t kept = 1;
    for (const Sample& candidate : samples) {
      if (candidate.time - samples[kept - 1].time >= step) samples[kept++] = candidate;
    }
    samples.resize(kept);
  }
}

void Timeline::Track::end(const Sample& sample) {
  if (samples.size() > 1 && samples.back().time >= sample.time) samples.pop_back();
  if (sample.time > samples.back().time) samples.push_back(sample);
}

Timeline::Sample Timeline::cpe_sample(const Core& cpe) const {
  return {cpe.elapsed(), breakdown_of(cpe.counts(), cpe.elapsed() - started_)};
}

Timeline::Sample Timeline::memory_sample(int group, Cycles time) const {
  const MemoryStatistics statistics = probe_(group);
  Sample sample{.time = time};
  sample.totals[kDmaTotal] = statistics.dma_delivered_bytes;
  sample.totals[kPinTotal] = statistics.dram_read_bytes + statistics.dram_write_bytes;
  return sample;
}

void Timeline::sample_cpe(int number, const Core& cpe) {
  if (cpes_[number].wants(cpe.elapsed())) cpes_[number].add(cpe_sample(cpe), most_samples_);
}

void Timeline::sample_memory(Cycles now) {
  for (int group = 0; group < static_cast<int>(groups_.size()) && groups_[group].wants(now); ++group) {
    groups_[group].add(memory_sample(group, now), most_samples_);
  }
}

std::vector<Span> Timeline::finish(std::span<const Core* const> cpes, const LaunchTimes& times,
                                   const std::vector<Skipped::Gap>& all_gaps) {
  const std::vector<Skipped::Gap> gaps = fewer_gaps(all_gaps, most_samples_ / 2 + 1);
  std::vector<Span> spans;
  const auto write = [&](const Track& track, Span::Track kind, int unit) {
    const auto between = [&](const Sample& from, const Sample& to) {
      Span span{.track = kind, .unit = unit, .start = from.time, .cycles = to.time - from.time};
      Breakdown totals{};
      for (std::size_t index = 0; index < totals.size(); ++index)
        totals[index] = to.totals[index] - from.totals[index];
      if (kind == Span::Track::kCpe) {
        span.cause = static_cast<Cause>(std::max_element(totals.begin(), totals.end()) - totals.begin());
      } else {
        span.bytes = totals[kind == Span::Track::kDma ? kDmaTotal : kPinTotal];
      }
      return span;
    };
    const Span typical = between(track.samples.front(), track.samples.back());
    TrackWriter writer(spans, times.called, gaps);
    for (std::size_t index = 1; index < track.samples.size(); ++index) {
      writer.add(between(track.samples[index - 1], track.samples[index]), typical);
    }
  };
  for (int number = 0; number < static_cast<int>(cpes.size()); ++number) {
    cpes_[number].end(cpe_sample(*cpes[number]));
    write(cpes_[number], Span::Track::kCpe, number);
  }
  for (int group = 0; group < static_cast<int>(groups_.size()); ++group) {
    groups_[group].end(memory_sample(group, times.ended));
    write(groups_[group], Span::Track::kDma, group);
    write(groups_[group], Span::Track::kMemory, group);
  }
  return spans;
}

}  // namespace swsim::cores
