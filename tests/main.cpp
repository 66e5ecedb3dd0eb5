// doctest has no way to skip a case once it runs, and would count one that returns early as passed. So the
// summary is corrected here, and a run in which every case was skipped exits as ctest expects of a skip.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

#include "support/skips.hpp"

namespace {

unsigned skipped_cases = 0;
bool skipped_all = false;

struct counting_reporter : doctest::ConsoleReporter {
    using ConsoleReporter::ConsoleReporter;

    void test_case_end(const doctest::CurrentTestCaseStats& result) override {
        const std::string reason = test::take_skip_reason();
        if (!reason.empty() && result.testCaseSuccess) {
            ++skipped_cases;
            s << "SKIPPED: " << tc->m_name << " (" << reason << ")\n";
        }
        ConsoleReporter::test_case_end(result);
    }

    void test_run_end(const doctest::TestRunStats& stats) override {
        doctest::TestRunStats corrected = stats;
        corrected.numTestCases = stats.numTestCasesPassingFilters;
        corrected.numTestCasesPassingFilters -= skipped_cases;
        skipped_all = skipped_cases != 0 && corrected.numTestCasesPassingFilters == 0;
        ConsoleReporter::test_run_end(corrected);
    }
};

DOCTEST_REGISTER_REPORTER("counting", 1, counting_reporter);

}  // namespace

int main(int count, char** arguments) {
    doctest::Context context;
    context.applyCommandLine(count, arguments);
    const auto names_reporter = [](std::string_view argument) {
        return argument.starts_with("-r=") || argument.starts_with("--reporters=");
    };
    if (std::none_of(arguments, arguments + count, names_reporter))
        context.addFilter("reporters", "counting");
    const int status = context.run();
    constexpr int skip_return_code = 77;
    return status == 0 && skipped_all ? skip_return_code : status;
}
