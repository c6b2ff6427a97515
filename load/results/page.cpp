#include "load/results/page.h"

#include <functional>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "load/results/plot.h"
#include "load/results/table.h"

namespace respool::load {
namespace {

struct PageFrame {
  const char* name;
  std::string_view text;
};

/// report.html, put here by cmake/embed.cmake.
constexpr PageFrame kFrames[] = {
#include "embedded_files.inc"
};

std::string escaped(std::string text) {
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "<", "&lt;");
  boost::replace_all(text, ">", "&gt;");
  return text;
}

std::string heading_html(const Report& report) {
  const bool has_passed = report.failures.empty();
  std::string html =
      fmt::format(R"(<h1>Load test <span class="{}">{}</span></h1><p class="about">{} turns in {} s, as {}. )"
                  "Against {}, on {} at {} UTC.</p>\n",
                  has_passed ? "good" : "bad", has_passed ? "passed" : "failed", figure(report.turns),
                  figure(report.seconds), escaped(report.shape), escaped(report.target),
                  report.started_at.substr(0, 10), report.started_at.substr(11, 5));
  for (const std::string& failure : report.failures)
    html += fmt::format(R"(<p class="note failure">{}</p>)", escaped(failure));
  for (const std::string& note : report.notes)
    html += fmt::format(R"(<p class="note">{}</p>)", escaped(note));
  return html;
}

std::string figures_html(const Report& report) {
  std::string html;
  const auto add = [&](std::string_view label, double value, std::string_view unit = {}) {
    html += fmt::format("<div><dt>{}</dt><dd>{} <small>{}</small></dd></div>", label, figure(value), unit);
  };
  if (report.highest_rate) add("Highest rate", *report.highest_rate, "/s");
  add("Turns", report.turns_per_second(), "/s");
  add("Median", report.latency.p50, "ms");
  add("p99", report.latency.p99, "ms");
  if (report.first_token.count > 0) add("First token p99", report.first_token.p99, "ms");
  add("Errors", report.errors);
  add("Lost", report.lost, "of " + figure(report.checked));
  return "<dl>" + html + "</dl>\n";
}

std::string time_spent_html(const Report& report) {
  std::string html = "<h2>Where the time went</h2>";
  if (report.time_spent.empty()) return html + "<p>Not known: that takes Respool's /metrics, and a turn.</p>";
  html += fmt::format(
      R"(<p>A turn took {} ms on average. The largest part was <b>{}</b>.</p><div class="shares">)",
      figure(report.latency.mean), report.time_spent.front().name);
  for (const TimeShare& share : report.time_spent) {
    const double percent = 100 * share.milliseconds / report.latency.mean;
    html += fmt::format(R"(<span>{0}</span><span class="bar"><i style="width:{1:.2f}%"></i></span>)"
                        R"(<span class="n">{2} ms</span><span class="n">{1:.1f}%</span>)",
                        share.name, percent, figure(share.milliseconds));
  }
  return html + "</div>\n";
}

template <class Row, class Read>
PlotLine line_of(std::string name, const std::vector<Row>& rows, double Row::* time, Read read) {
  PlotLine line{std::move(name)};
  for (const Row& row : rows) line.points.push_back({row.*time, std::invoke(read, row)});
  return line;
}

std::vector<PlotLine> percentile_lines(const std::vector<Window>& windows, Percentiles Tally::* times) {
  const auto line = [&](const char* name, double Percentiles::* rank) {
    return line_of(name, windows, &Window::end, [&](const Window& window) {
      return (window.*times).count > 0 ? std::optional(window.*times.*rank) : std::nullopt;
    });
  };
  return {line("p50", &Percentiles::p50), line("p90", &Percentiles::p90), line("p99", &Percentiles::p99)};
}

std::string plots_html(const Report& report) {
  const std::vector<Window>& windows = report.windows;
  std::string html;
  const auto add = [&](const char* title, const char* unit, const std::vector<PlotLine>& lines) {
    html += plot(title, unit, lines, report.seconds);
  };
  PlotLine rate = line_of("turns a second", windows, &Window::end, &Window::turns_per_second);
  if (rate.points.size() > 1)
    rate.points.pop_back();  // the last window may be a sliver, whose rate is chance
  add("Throughput", "turns a second", {rate});
  add("Latency", "ms", percentile_lines(windows, &Tally::latency));
  if (report.first_token.count > 0)
    add("Time to first token", "ms", percentile_lines(windows, &Tally::first_token));
  add("Errors", "in each interval", {line_of("errors", windows, &Window::end, &Window::errors)});
  add("Unanswered", "turns", {line_of("turns", windows, &Window::end, &Window::unanswered)});
  if (!report.server.empty()) {
    add("Server's CPU", "cores",
        {line_of("cores", report.server, &ServerSample::time, &ServerSample::cores)});
    add("Server's heap", "MB",
        {line_of("MB", report.server, &ServerSample::time, &ServerSample::heap_megabytes)});
  }
  return R"(<h2>Over time</h2><div class="plots">)" + html + "</div>\n";
}

std::string grid_html(std::string_view title, const Grid& grid) {
  if (grid.size() < 2) return {};
  std::string rows;
  for (const auto& row : grid) {
    const char* tag = rows.empty() ? "th" : "td";
    rows += "<tr>";
    for (const std::string& cell : row) rows += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    rows += "</tr>\n";
  }
  return fmt::format(R"(<h2>{}</h2><div class="wide"><table>{}</table></div>)", title, rows);
}

Grid error_grid(const Report& report) {
  Grid grid = {{"Message", "Count"}};
  for (const auto& [message, count] : report.errors_by_message) grid.push_back({message, figure(count)});
  return grid;
}

std::string footer_html(const Report& report) {
  return fmt::format(
      R"(<p class="about">Times count from when a turn should have started. {} users played on {} threads. )"
      "The load generator was busy {:.0f}% of the time, and ran {} ms late at p99.</p>",
      figure(report.users), figure(report.threads), 100 * report.generator.busy,
      figure(report.generator.lag_p99_ms));
}

}  // namespace

std::string to_page(const Report& report) {
  const std::string body = heading_html(report) + figures_html(report) + time_spent_html(report) +
                           plots_html(report) + grid_html("By activity", activity_grid(report)) +
                           grid_html("Search for the highest rate", trial_grid(report)) +
                           grid_html("Errors", error_grid(report)) + footer_html(report);
  return boost::replace_first_copy(std::string(kFrames[0].text), "<!-- report -->", body);
}

}  // namespace respool::load
