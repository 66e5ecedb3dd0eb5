// The Markdown tables and the SVG chart, from the medians of the rows that ran.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>
#include <ostream>
#include <sstream>

#include "harness.hpp"

namespace bench {
namespace {

using rows = std::vector<const result*>;

/// Three significant digits, with no exponent.
std::string figure(double value) {
    std::ostringstream text;
    text << std::fixed
         << std::setprecision(value >= 99.95   ? 0
                              : value >= 9.995 ? 1
                              : value >= 0.1   ? 2
                                               : 4)
         << value;
    return text.str();
}

std::string duration(double seconds) {
    if (seconds < 1e-3) return figure(seconds * 1e6) + "us";
    return seconds < 1 ? figure(seconds * 1e3) + "ms" : figure(seconds) + "s";
}

std::string group_of(const result& row) { return row.name.substr(0, row.name.find('/') + 1); }
std::string label_of(const result& row) { return row.name.substr(row.name.find('/') + 1); }

rows measured(const std::deque<result>& results, const std::string& group) {
    rows chosen;
    for (const result& row : results)
        if (!row.timings.empty() && group_of(row) == group) chosen.push_back(&row);
    return chosen;
}

/// The least median among the columns that have this role.
std::optional<double> best(const result& row, role part) {
    std::optional<double> least;
    for (const timing& one : row.timings)
        if (one.part == part) least = std::min(least.value_or(one.median()), one.median());
    return least;
}

struct ratio {
    role over, under;

    std::optional<double> of(const result& row) const {
        const auto top = best(row, over), bottom = best(row, under);
        return top && bottom ? std::optional{*top / *bottom} : std::nullopt;
    }
};

constexpr ratio speed_up{role::peer, role::subject};
constexpr ratio cost{role::subject, role::baseline};
constexpr ratio extra_cost{role::extra, role::baseline};

std::string name_of(const result& row, role part) {
    std::string names;
    for (const timing& one : row.timings)
        if (one.part == part) names += (names.empty() ? "" : ", ") + one.name;
    return std::ranges::count(row.timings, part, &timing::part) > 1 ? "min(" + names + ")" : names;
}

std::vector<double> values_of(ratio which, const rows& among) {
    std::vector<double> values;
    for (const result* row : among)
        if (const auto value = which.of(*row)) values.push_back(*value);
    return values;
}

double geometric_mean(const std::vector<double>& values) {
    double logs = 0;
    for (const double value : values) logs += std::log(value);
    return std::exp(logs / static_cast<double>(values.size()));
}

void write_table(std::ostream& out, const rows& group) {
    // The first row has every column that a later one has.
    const result& first = *group.front();
    std::vector<ratio> ratios;
    for (const ratio which : {speed_up, cost, extra_cost})
        if (which.of(first)) ratios.push_back(which);

    out << "\n|" << group_of(first) << '|';
    for (const timing& one : first.timings) out << one.name << '|';
    for (const ratio which : ratios)
        out << name_of(first, which.over) << " / " << name_of(first, which.under) << '|';
    out << "\n|-|";
    for (std::size_t i = 0; i < first.timings.size() + ratios.size(); ++i) out << "-:|";
    out << '\n';

    for (const result* row : group) {
        out << '|' << label_of(*row) << '|';
        for (const timing& heading : first.timings) {
            const auto found = std::ranges::find(row->timings, heading.name, &timing::name);
            out << (found == row->timings.end() ? "" : duration(found->median())) << '|';
        }
        for (const ratio which : ratios) {
            const auto value = which.of(*row);
            out << (value ? figure(*value) : "") << '|';
        }
        out << '\n';
    }

    const auto summary = [&](const char* title, const rows& among, auto statistic) {
        if (ratios.empty() || values_of(ratios.front(), among).size() < 2) return;
        out << "|**" << title << "**|" << std::string(first.timings.size(), '|');
        for (const ratio which : ratios)
            out << "**" << figure(statistic(which, values_of(which, among))) << "**|";
        out << '\n';
    };
    const auto mean = [](ratio, const std::vector<double>& values) { return geometric_mean(values); };
    summary("geometric mean", group, mean);
    rows ordinary = group;
    if (std::erase_if(ordinary,
                      [](const result* row) { return row->name.find("/awkward/") != std::string::npos; }))
        summary("without awkward", ordinary, mean);
    summary("worst", group, [](ratio which, const std::vector<double>& values) {
        return which.over == role::peer ? std::ranges::min(values) : std::ranges::max(values);
    });
}

std::string escaped(const std::string& text) {
    std::string out;
    for (const char c : text) out += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
    return out;
}

}  // namespace

void write_tables(std::ostream& out, const std::string& device, const std::deque<result>& results) {
    out << "\nDevice: " << device << ". Median times for one operation, then ratios of times.\n";
    std::string group;
    for (const result& row : results) {
        if (row.timings.empty() || group_of(row) == group) continue;
        group = group_of(row);
        write_table(out, measured(results, group));
    }
    out << '\n';

    // Google Benchmark has printed each problem in full; a lost device would repeat one for every row.
    constexpr std::size_t listed = 6, longest = 160;
    std::size_t problems = 0;
    for (const result& row : results) {
        for (const auto& [name, value] : row.counters)
            out << "- " << row.name << ": " << name << " = " << value << '\n';
        if (row.problem.empty() || ++problems > listed) continue;
        out << "- " << row.name << (row.failed ? " FAILED: " : " skipped: ")
            << row.problem.substr(0, std::min(longest, row.problem.find('\n'))) << '\n';
    }
    if (problems > listed) out << "- and " << problems - listed << " more rows without a result\n";
}

void write_chart(std::ostream& out, const std::string& device, const std::deque<result>& results) {
    const rows jobs = measured(results, "job/");
    constexpr double left = 240, width = 520, top = 80, pitch = 22;
    const double bottom = top + pitch * static_cast<double>(jobs.size());

    // A logarithmic axis, with bars from 1x, so that a loss shows as clearly as a gain.
    const auto ceiling = [](const result& row) { return ratio{role::peer, role::baseline}.of(row).value(); };
    double low = -1, high = 1;
    for (const result* row : jobs)
        for (const double value : {speed_up.of(*row).value(), ceiling(*row)}) {
            low = std::min(low, std::floor(std::log2(value)));
            high = std::max(high, std::ceil(std::log2(value)));
        }
    const auto x_of = [&](double value) { return left + width * (std::log2(value) - low) / (high - low); };
    const auto text = [&](double x, double y, const char* anchor, const std::string& words) {
        out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << escaped(words)
            << "</text>\n";
    };
    const auto box = [&](double x, double y, double w, double h, const char* colour) {
        out << "<rect x='" << x << "' y='" << y << "' width='" << w << "' height='" << h << "' fill='"
            << colour << "'/>\n";
    };

    const double full_width = left + width + 80, full_height = bottom + 35;
    out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << full_width << "' height='" << full_height
        << "' font-family='sans-serif' font-size='12'>\n";
    box(0, 0, full_width, full_height, "white");
    text(12, 22, "start", "Whole jobs: speed-up over the best of the C API, CLHPP and Boost.Compute");
    text(12, 40, "start", device);
    box(left, 53, 24, 12, "#2b6cb0");
    text(left + 30, 63, "start", "clsafe, default settings");
    box(left + 200, 51, 2, 16, "#dd6b20");
    text(left + 210, 63, "start", "hand-tuned C");
    for (double power = low; power <= high; ++power) {
        const double value = std::exp2(power);
        box(x_of(value), top, 1, bottom - top, power == 0 ? "#444" : "#ddd");
        std::ostringstream tick;
        tick << value << 'x';
        text(x_of(value), bottom + 18, "middle", tick.str());
    }
    double y = top;
    for (const result* row : jobs) {
        const double value = speed_up.of(*row).value();
        text(left - 10, y + 15, "end", label_of(*row));
        box(std::min(x_of(1), x_of(value)), y + 4, std::abs(x_of(value) - x_of(1)), 14, "#2b6cb0");
        box(x_of(ceiling(*row)) - 1, y + 2, 2, 18, "#dd6b20");
        text(left + width + 60, y + 15, "end", figure(value) + "x");
        y += pitch;
    }
    out << "</svg>\n";
}

}  // namespace bench
