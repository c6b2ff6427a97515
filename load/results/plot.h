#pragma once

#include <optional>
#include <string>
#include <vector>

namespace respool::load {

struct PlotPoint {
  double seconds = 0;
  std::optional<double> value;  // none leaves a gap
};

struct PlotLine {
  std::string name;
  std::vector<PlotPoint> points;  // at the same times in every line of a plot
};

/// A <figure> with inline SVG, which fills any width and keeps its text the same size. `title`, `unit` and
/// the names are written as they are, so they must not come from outside. report.html has the styles.
std::string plot(const std::string& title, const std::string& unit, const std::vector<PlotLine>& lines,
                 double seconds);

}  // namespace respool::load
