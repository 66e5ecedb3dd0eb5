// docs/front-end.md follows one kernel through the front end. Its listings must be what the code really
// gives.
#include <doctest/doctest.h>

#include <clsafe/detail/analysis/index/build_model.hpp>
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/dump.hpp>
#include <clsafe/detail/plan/proof.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace {

using namespace clsafe::detail;

std::string read_page() {
    std::ostringstream text;
    text << std::ifstream{std::filesystem::path{__FILE__}.parent_path() / "../../docs/front-end.md"}.rdbuf();
    return text.str();
}

/// The first block of code under a heading.
std::string listing(const std::string& page, const std::string& heading) {
    const std::size_t section = page.find("## " + heading);
    REQUIRE(section != std::string::npos);
    const std::size_t start = page.find('\n', page.find("```", section)) + 1;
    return page.substr(start, page.find("```", start) - start);
}

TEST_CASE("the contributors' page shows the real tree, summary, proof and variant of its kernel") {
    const std::string page = read_page();
    const parsed_source source{preprocessor::run({"gather.cl", listing(page, "The kernel")}, {}), 8};
    const std::unique_ptr<const kernel_summary> summary = summarise(source, "gather");
    REQUIRE(summary != nullptr);
    CHECK(dump_tree(source, source.tree.functions[summary->entry].body) == listing(page, "The tree"));
    CHECK(dump_summary(*summary) == listing(page, "The summary"));

    launch_values launch;
    launch.size = {1000, 1, 1};
    launch.arguments.resize(3);
    for (argument_value& buffer : launch.arguments) buffer.window_bytes = 4000;
    const proof found = prove(model_of(*summary), launch);
    std::string verdicts;
    for (access_id id = 0; id < summary->accesses.size(); ++id) {
        verdicts += join({"access ", id, ": ", found.open.contains(id) ? found.reason(id) : "proved", "\n"});
    }
    CHECK(verdicts == listing(page, "The proof"));

    variant_form form;
    form.checked = found.open;
    form.dimensions = 1;
    form.has_small_arguments = true;
    CHECK(dump_variant(emit_variant(*summary, form, {})) == listing(page, "The variant"));
}

}  // namespace
