#include "models/chip/launch_samples.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/replay/steady_loops.h"

namespace swsim::cores {
namespace {

/// The standard deviation of a launch's cycles over placements, before any is seen: about that of the
/// launches of ResNet-50, BERT and Llama. It averages out over launches that move more bytes.
constexpr double kUsualSpread = 0.02;
constexpr double kBytesOfUsualSpread = 16e6;
/// The standard deviation of the program's cycles at which sampling stops.
constexpr double kGoodEnough = 0.0035;
/// In Job::effort's unit. Further samples may cost half of what the first ones did, or kAffordable. A program
/// whose repeats all fit in kNegligible runs in full.
constexpr std::int64_t kAffordable = 40'000'000;
constexpr std::int64_t kNegligible = 10'000'000;
/// For the steady loops of a launch that is the whole program.
constexpr double kEffortOfOnlyLoop = 160e6;
/// With more shapes than this the errors of their loops average out, and each loop gets less than the usual
/// effort.
constexpr double kManyShapes = 64;
constexpr double kLeastShareOfEffort = 0.25;
constexpr int kMostRounds = 3;

double squared(double x) {
  return x * x;
}

/// The errors of several launches partly cancel, so one with a third of the time needs far less than a third.
double effort_for(double share) {
  return kEffortOfOnlyLoop * share * squared(share);
}

}  // namespace

LaunchSamples::LaunchSamples(const Program& program, const LaunchKeys& keys, bool reuse, bool refine)
    : launches_(program.launches.size()), refines_(refine), places_(launches_) {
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
      for (const std::size_t launch : placements[at].launches) places_[launch].emplace(number, at);
    }
    unsampled_ += placements.size();
  }
}

double LaunchSamples::Shape::cycles() const {
  std::size_t launches = 0;
  for (const Placement& placement : placements) launches += placement.launches.size();
  return static_cast<double>(launches) * static_cast<double>(placements[0].sample->result.cycles);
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
  const double usual = kUsualSpread * std::sqrt(std::min(kBytesOfUsualSpread / bytes, 1.0));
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
  if (++rounds_ == 1) {
    for (Shape& shape : shapes_) choose(shape, round);
  } else if (rounds_ <= kMostRounds) {
    if (rounds_ == 2 && refines_) refine(round);
    add_placements(round);
  }
  std::ranges::sort(round);
  return round;
}

void LaunchSamples::choose(Shape& shape, std::vector<std::size_t>& round) {
  round.push_back(shape.placements[shape.chosen++].launches[0]);
  --unsampled_;
}

std::int64_t LaunchSamples::loop_effort(std::size_t launch) const {
  double share = 1 / static_cast<double>(shapes_.size() + dependent_);
  if (const auto& place = places_[launch]; place && place->second == 0)
    share = std::max(share, shapes_[place->first].share);
  if (!refines_) return SteadyLoops::kUsualEffort;
  const double usual = std::clamp(squared(kManyShapes / static_cast<double>(shapes_.size() + dependent_)),
                                  kLeastShareOfEffort, 1.0);
  return std::llround(std::max(effort_for(share), usual * SteadyLoops::kUsualEffort));
}

/// Simulates a first sample again if its share of the time earns it much more effort than it had.
void LaunchSamples::refine(std::vector<std::size_t>& round) {
  constexpr double kMuchMore = 3;
  double cycles = 0;
  for (const Shape& shape : shapes_) cycles += shape.cycles();
  for (Shape& shape : shapes_) {
    const Sample& first = *shape.placements[0].sample;
    const double share = shape.cycles() / cycles;
    if (first.result.variance == 0 ||
        effort_for(share) < kMuchMore * static_cast<double>(loop_effort(first.launch)))
      continue;
    shape.share = share;
    round.push_back(first.launch);
  }
}

/// Takes those that lower the variance of the sum most for their effort.
void LaunchSamples::add_placements(std::vector<std::size_t>& round) {
  struct Open {
    Shape* shape;
    double variance;
    std::int64_t effort;
    double gain = 0;  ///< of one more sample

    void rate() { gain = variance * (shape->weight(shape->chosen) - shape->weight(shape->chosen + 1)); }
  };
  std::vector<Open> open;
  double cycles = 0;
  double variance = 0;
  std::int64_t effort_of_all = 0;
  for (Shape& shape : shapes_) {
    cycles += shape.cycles();
    if (shape.chosen == shape.placements.size()) continue;
    const std::int64_t effort = shape.placements[shape.chosen - 1].sample->effort;
    open.push_back({&shape, shape.variance(), std::max<std::int64_t>(effort, 1)});
    open.back().rate();
    variance += open.back().variance * shape.weight(shape.chosen);
    effort_of_all += effort * static_cast<std::int64_t>(shape.placements.size() - shape.chosen);
  }
  const bool all = later_effort_ + effort_of_all <= kNegligible;
  while (all || variance > squared(kGoodEnough * cycles)) {
    std::erase_if(open, [&](const Open& one) {
      return one.shape->chosen == one.shape->placements.size() ||
             later_effort_ + one.effort > std::max(kAffordable, first_effort_ / 2);
    });
    if (open.empty()) break;
    Open& best = *std::ranges::max_element(
        open, {}, [](const Open& one) { return one.gain / static_cast<double>(one.effort); });
    choose(*best.shape, round);
    variance -= best.gain;
    later_effort_ += best.effort;
    best.rate();
  }
}

void LaunchSamples::add(Sample sample) {
  if (rounds_ == 1) first_effort_ += sample.effort;
  const auto [shape, placement] = *places_[sample.launch];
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
