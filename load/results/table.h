#pragma once

#include <string>
#include <vector>

#include "load/results/report.h"

// A report in words and tables, for the terminal and for the page.
namespace respool::load {

/// Three significant digits or a whole number, with commas: "0.412", "12.6", "12,937".
std::string figure(double value);

/// A heading row and then the rest. The first column is text and the others are figures.
using Grid = std::vector<std::vector<std::string>>;

Grid activity_grid(const Report& report);
Grid trial_grid(const Report& report);

/// Such as "the model 97%, commits 2%".
std::string time_spent_summary(const Report& report);

std::string progress_line(const Window& window);
std::string to_table(const Report& report);

}  // namespace respool::load
