#include "models/chip/launch_samples.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace swsim::cores {
namespace {

/// The standard deviation of a launch's cycles over placements, before any is seen: about that of the
/// launches of ResNet-50, BERT and Llama. It falls slowly for launches that move more bytes.
constexpr double kUsualSpread = 0.02;
constexpr double kBytesOfUsualSpread = 16e6;
/// The standard deviation of the program's cycles at which sampling stops.
constexpr double kGoodEnough = 0.0035;
/// In Job::effort's unit. Further samples may cost half of what the first ones did, or kAffordable. A program
/// whose repeats all fit in kNegligible runs in full.
constexpr std::int64_t kAffordable = 40'000'000;
constexpr std::int64_t kNegligible = 10'000'000;
constexpr int kMostRounds = 3;

double squared(double x) {
  return x * x;
}

}  // namespace

LaunchSamples::LaunchSamples(const Program& program, const LaunchKeys& keys, bool reuse)
    : launches_(program.launches.size()), places_(launches_) {
  std::map<LaunchKeys::Key, std::size_t> shape_numbers;
  std::map<LaunchKeys::Key, std::size_t> placement_numbers;
  for (std::size_t index = 0; index < launches_; ++index) {
    const Launch& launch = program.launches[index];
    std::optional<LaunchKeys::Key> key = keys.of(launch);
    if (!key) {
      ++dependent_;
      continue;
    }
    if (!reuse) key = {static_cast<std::int64_t>(index)};
    const std::size_t number =
        shape_numbers.try_emplace(reuse ? keys.of_shape(launch) : *key, shapes_.size()).first->second;
    if (number == shapes_.size()) shapes_.emplace_back();
    std::vector<Placement>& placements = shapes_[number].placements;
    const std::size_t placement = placement_numbers.try_emplace(*key, placements.size()).first->second;
    if (placement == placements.size()) placements.emplace_back();
    placements[placement].launches.push_back(index);
  }
  for (std::size_t number = 0; number < shapes_.size(); ++number) {
    std::vector<Placement>& placements = shapes_[number].placements;
    // A network's first layer lies among its inputs, and is the least typical.
    std::rotate(placements.begin(), placements.begin() + std::ssize(placements) / 2, placements.end());
    std::ranges::stable_sort(placements, std::greater{},
                             [](const Placement& p) { return p.launches.size(); });
    for (std::size_t at = 0; at < placements.size(); ++at) {
      for (const std::size_t launch : placements[at].launches) places_[launch] = {number, at};
    }
    unsampled_ += placements.size();
  }
}

/// The usual spread counts as much as one more sample.
double LaunchSamples::Shape::variance() const {
  const LaunchResult& first = placements[0].sample->result;
  const auto bytes = static_cast<double>(first.dram_read_bytes + first.dram_write_bytes);
  if (bytes == 0) return 0;
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (auto placement = placements.begin(); placement != placements.end() && placement->sample; ++placement) {
    const auto apart = static_cast<double>(placement->sample->result.cycles - first.cycles);
    count += 1;
    sum += apart;
    squares += squared(apart);
  }
  const double usual = kUsualSpread * std::sqrt(std::sqrt(std::min(kBytesOfUsualSpread / bytes, 1.0)));
  return (squared(usual * static_cast<double>(first.cycles)) + squares - squared(sum) / count) / count;
}

/// Each placement that is left out has an error of its own, and all share those of the samples.
double LaunchSamples::Shape::weight(std::size_t samples) const {
  double launches = 0;
  double squares = 0;
  for (std::size_t at = samples; at < placements.size(); ++at) {
    launches += static_cast<double>(placements[at].launches.size());
    squares += squared(static_cast<double>(placements[at].launches.size()));
  }
  return squares + squared(launches) / static_cast<double>(samples);
}

std::vector<std::size_t> LaunchSamples::next_round() {
  std::vector<std::size_t> round;
  const auto choose = [&](Shape& shape) {
    round.push_back(shape.placements[shape.chosen++].launches[0]);
    --unsampled_;
  };
  if (++rounds_ == 1) {
    std::ranges::for_each(shapes_, choose);
  } else if (rounds_ <= kMostRounds) {
    struct Open {
      Shape* shape;
      double variance;
      std::int64_t effort;
      double gain = 0;  ///< of one more sample
    };
    std::vector<Open> open;
    double cycles = 0;
    double variance = 0;
    std::int64_t effort_of_all = 0;
    for (Shape& shape : shapes_) {
      const Sample& first = *shape.placements[0].sample;
      for (const Placement& placement : shape.placements)
        cycles += static_cast<double>(placement.launches.size()) * static_cast<double>(first.result.cycles);
      if (shape.chosen == shape.placements.size()) continue;
      open.push_back({&shape, shape.variance(), std::max<std::int64_t>(first.effort, 1)});
      variance += open.back().variance * shape.weight(shape.chosen);
      effort_of_all += first.effort * static_cast<std::int64_t>(shape.placements.size() - shape.chosen);
    }
    const auto rate = [](Open& one) {
      one.gain =
          one.variance * (one.shape->weight(one.shape->chosen) - one.shape->weight(one.shape->chosen + 1));
    };
    std::ranges::for_each(open, rate);
    const bool all = later_effort_ + effort_of_all <= kNegligible;
    while (all || variance > squared(kGoodEnough * cycles)) {
      std::erase_if(open, [&](const Open& one) {
        return one.shape->chosen == one.shape->placements.size() ||
               later_effort_ + one.effort > std::max(kAffordable, first_effort_ / 2);
      });
      if (open.empty()) break;
      Open& best = *std::ranges::max_element(
          open, {}, [](const Open& one) { return one.gain / static_cast<double>(one.effort); });
      choose(*best.shape);
      variance -= best.gain;
      later_effort_ += best.effort;
      rate(best);
    }
  }
  std::ranges::sort(round);
  return round;
}

void LaunchSamples::add(Sample sample) {
  if (rounds_ == 1) first_effort_ += sample.effort;
  const auto [shape, placement] = places_[sample.launch];
  shapes_[shape].placements[placement].sample = std::move(sample);
}

std::vector<std::optional<Sample>> LaunchSamples::results() const {
  std::vector<std::optional<Sample>> results(launches_);
  for (const Shape& shape : shapes_) {
    // The placements that were left out take the samples in turn, so every result is one that the chip gave.
    std::vector<double> borrowers(shape.chosen);
    for (std::size_t at = shape.chosen; at < shape.placements.size(); ++at)
      borrowers[at % shape.chosen] += static_cast<double>(shape.placements[at].launches.size());
    const double variance = shape.variance();
    for (std::size_t at = 0; at < shape.placements.size(); ++at) {
      const Placement& source = shape.placements[at % shape.chosen];
      const double borrowed = borrowers[at % shape.chosen];
      for (const std::size_t launch : shape.placements[at].launches) {
        LaunchResult& result = results[launch].emplace(*source.sample).result;
        result.reused = launch != source.sample->launch;
        result.variance_in_sum = result.variance * (static_cast<double>(source.launches.size()) + borrowed);
        if (at < shape.chosen) continue;
        result.variance += 2 * variance;
        result.variance_in_sum +=
            variance * (static_cast<double>(shape.placements[at].launches.size()) + borrowed);
      }
    }
  }
  return results;
}

}  // namespace swsim::cores
