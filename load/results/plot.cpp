#include "load/results/plot.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "load/results/table.h"

namespace respool::load {
namespace {

/// From 0 to `end`, marked at each `step`.
struct Axis {
  double end = 1;
  double step = 1;

  double percent(double value) const { return std::min(100.0, 100 * value / end); }
  int marks() const { return static_cast<int>(end / step + 0.001); }
};

/// 1, 2 or 5 times a power of ten, giving five steps at most.
double round_step(double range) {
  const double least = range / 5;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

Axis value_axis(const std::vector<PlotLine>& lines) {
  double most = 0;
  for (const PlotLine& line : lines) {
    for (const PlotPoint& point : line.points) most = std::max(most, point.value.value_or(0));
  }
  if (most == 0) return {};
  const double step = round_step(most == std::floor(most) ? std::max(most, 5.0) : most);  // counts are whole
  return {std::ceil(most / step) * step, step};
}

std::string grid_of(const Axis& time, const Axis& value) {
  std::string svg;
  for (int mark = 0; mark <= value.marks(); ++mark) {
    svg += fmt::format(
        R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/><text class="y" x="-6" y="{0:.2f}%">{1}</text>)",
        100 - value.percent(mark * value.step), figure(mark * value.step));
  }
  for (int mark = 0; mark <= time.marks(); ++mark) {
    svg += fmt::format(R"(<text class="x" x="{:.2f}%" y="100%" dy="18">{} s</text>)",
                       time.percent(mark * time.step), figure(mark * time.step));
  }
  return svg;
}

/// A stretch starts with a line of no length, so that a lone point shows as a dot.
std::string path_of(const PlotLine& line, const Axis& time, const Axis& value) {
  std::string path;
  bool is_drawing = false;
  for (const PlotPoint& point : line.points) {
    if (point.value) {
      path += fmt::format(fmt::runtime(is_drawing ? "L{:.2f} {:.2f}" : "M{:.2f} {:.2f}h0"),
                          time.percent(point.seconds), 100 - value.percent(*point.value));
    }
    is_drawing = point.value.has_value();
  }
  return path;
}

/// A strip for each time, whose title the browser shows under the pointer.
std::string readouts_of(const std::vector<PlotLine>& lines, const Axis& time) {
  std::string svg;
  double left = 0;
  for (std::size_t index = 0; index < lines.front().points.size(); ++index) {
    const double seconds = lines.front().points[index].seconds;
    std::string values;
    for (const PlotLine& line : lines) {
      if (const auto value = line.points[index].value)
        values += fmt::format("\n{}: {}", line.name, figure(*value));
    }
    svg += fmt::format(R"(<rect x="{:.2f}" width="{:.2f}" height="100"><title>{} s{}</title></rect>)", left,
                       time.percent(seconds) - left, figure(seconds), values);
    left = time.percent(seconds);
  }
  return svg;
}

}  // namespace

std::string plot(const std::string& title, const std::string& unit, const std::vector<PlotLine>& lines,
                 double seconds) {
  const Axis time{seconds, round_step(seconds)};
  const Axis value = value_axis(lines);
  std::string legend;
  std::string paths;
  for (int colour = 0; const PlotLine& line : lines) {
    if (lines.size() > 1) legend += fmt::format(R"(<span class="key c{}">{}</span>)", colour, line.name);
    paths += fmt::format(R"(<path class="c{}" d="{}"/>)", colour++, path_of(line, time, value));
  }
  return fmt::format(
      R"(<figure><figcaption><b>{0}</b> <span class="unit">{1}</span> <span class="keys">{2}</span></figcaption>)"
      R"(<svg class="plot" role="img" aria-label="{0} over time">{3})"
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none">{4}{5}</svg></svg></figure>)"
      "\n",
      title, unit, legend, grid_of(time, value), paths, readouts_of(lines, time));
}

}  // namespace respool::load
