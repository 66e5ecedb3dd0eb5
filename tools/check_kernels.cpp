// Checks clsafe's front end against a real compiler, on any folder of OpenCL C.
//
// For each file that the compiler accepts, clsafe must parse it, and the variants of each of its kernels must
// build. With Clang as the compiler, Clang must also agree with every type and layout that the parser found.
#include <cstdio>

#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/inspect.hpp>

#include "clang.hpp"
#include "driver.hpp"
#include "support/variant_forms.hpp"
#include "type_assertions.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* usage = R"(usage: check_kernels [OPTION...] FOLDER_OR_FILE...
Checks every NAME.cl, with the build options in NAME.options if there is one. Paths in those start at the file's folder.
  --clang PROGRAM   the Clang to ask (clang-14)
  --driver          builds with the driver of CLSAFE_DEVICE instead, which is slower and checks no types
  --variants N      how many variants of each kernel to build, from 0 to 5 (3); the last two pause and resume
  --inspected       also builds each kernel's inspected variant, with every buffer watched
  --shard I/N       takes only every Nth file from the Ith, counting from 0, so that N processes can share the work
  --keep FOLDER     saves each text that the compiler refuses
)";

struct request {
    std::string clang = "clang-14";
    bool uses_driver = false;
    bool inspects = false;
    std::size_t variants = 3;
    std::size_t shard = 0;
    std::size_t shards = 1;
    fs::path keep;
    std::vector<fs::path> files;
};

void add_files(const fs::path& path, std::vector<fs::path>& files) {
    if (fs::is_regular_file(path)) return files.push_back(fs::absolute(path));
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{path})
        if (entry.path().extension() == ".cl") files.push_back(fs::absolute(entry.path()));
}

request read_request(std::span<char*> words) {
    request asked;
    for (std::size_t next = 0; next < words.size();) {
        const std::string word = words[next++];
        if (word == "--driver" || word == "--inspected") {
            (word == "--driver" ? asked.uses_driver : asked.inspects) = true;
            continue;
        }
        if (!word.starts_with("-")) {
            add_files(word, asked.files);
            continue;
        }
        if (next == words.size() || !one_of(word, "--clang --keep --variants --shard"))
            throw std::runtime_error{usage};
        const std::string value = words[next++];
        if (word == "--clang") asked.clang = value;
        if (word == "--keep") asked.keep = fs::absolute(value);
        if (word == "--variants" && std::sscanf(value.c_str(), "%zu", &asked.variants) != 1)
            throw std::runtime_error{usage};
        if (word == "--shard" && std::sscanf(value.c_str(), "%zu/%zu", &asked.shard, &asked.shards) != 2)
            throw std::runtime_error{usage};
    }
    if (asked.files.empty() || asked.shard >= asked.shards || asked.variants > 5)
        throw std::runtime_error{usage};
    std::sort(asked.files.begin(), asked.files.end());
    return asked;
}

class checker {
public:
    checker(const request& asked, const compiler& judge) : asked_{asked}, judge_{judge} {}

    void check_file(const fs::path& file) {
        file_ = file;
        fs::current_path(file.parent_path());
        program_recipe recipe;
        recipe.main = {file.filename().string(), read_file(file, max_source_bytes).value_or("")};
        recipe.is_file = true;
        recipe.options =
            read_file(fs::path{file}.replace_extension(".options"), max_source_bytes).value_or("");
        options_ = parse_options(recipe.options).rest;
        // A header that the other files include need not build alone.
        if (!contains(lower_case(recipe.main.text), "kernel")) return;

        const parsed_source source = judge_.read(recipe);
        if (!judge_.errors_in(source.text.flat, options_).empty()) {
            ++counts_["files that the compiler refuses as written"];
            return;
        }
        ++counts_["files"];
        if (source.text.failure) return report_fault("does not parse: " + source.text.failure->reason);

        type_assertions assertions{source};
        for (const function& each : source.tree.functions) {
            if (!each.is_kernel || each.body == no_id) continue;
            const std::unique_ptr<const kernel_summary> kernel = summarise(source, each.name);
            for (const function_id reached : kernel->functions) assertions.add_function(reached);
            check_kernel(*kernel, std::string{each.name});
        }
        if (!asked_.uses_driver) check_types(assertions);
    }

    /// Returns whether all was well.
    bool print_counts() {
        const bool passed = counts_["faults"] == 0 && counts_["kernels"] != 0;
        for (const auto& [what, count] : counts_) std::printf("count: %zu %s\n", count, what.c_str());
        return passed;
    }

private:
    void report(const char* label, const std::string& text) const {
        std::printf("%s: %s: %s\n", file_.c_str(), label, text.substr(0, 400).c_str());
        std::fflush(stdout);
    }

    void report_fault(const std::string& problem) {
        ++counts_["faults"];
        report("fault", problem);
    }

    void require_build(const std::string& text, const std::string& what) {
        const std::vector<std::string> errors = judge_.errors_in(text, options_);
        if (errors.empty()) return;
        // A failed assertion first repeats its whole condition.
        const std::size_t belief = errors.front().find(type_assertions::belief_mark);
        report_fault(what + ": " + errors.front().substr(belief == std::string::npos ? 0 : belief));
        if (asked_.keep.empty()) return;
        fs::create_directories(asked_.keep);
        std::ofstream{asked_.keep / (file_.stem().string() + "." + what + ".cl")} << text;
    }

    void check_kernel(const kernel_summary& kernel, const std::string& name) {
        ++counts_["kernels"];
        if (kernel.kind == clsafe::kernel_kind::sealed) {
            ++counts_["kernels that are sealed"];
            return report("note", name + " is sealed: " + kernel.sealed_because);
        }
        counts_["accesses"] += kernel.accesses.size();
        for (const memory_access& access : kernel.accesses) {
            if (access.uncheckable_because == nullptr) continue;
            ++counts_["accesses that cannot be checked"];
            report("note", join({"line ", kernel.place_of(access).line,
                                 " cannot be checked: ", access.uncheckable_because}));
        }
        if (!kernel.loops.empty()) count_pausing(kernel, name);
        const std::vector<variant_form> forms = test::forms_with_every_edit(kernel);
        for (std::size_t number = 0; number < asked_.variants; ++number) {
            ++counts_["variants"];
            require_build(emit_variant(kernel, forms[number], judge_.quirks).text,
                          join({name, ".variant", number}));
        }
        if (asked_.inspects) check_inspected(kernel, forms.front(), name);
    }

    void count_pausing(const kernel_summary& kernel, const std::string& name) {
        ++counts_["kernels with loops"];
        const char* const obstacle = resume_plan{kernel, true, false}.obstacle;
        if (obstacle == nullptr) return;
        ++counts_["kernels whose loops cannot be paused"];
        report("note", join({name, " cannot be paused: ", obstacle}));
    }

    void check_inspected(const kernel_summary& kernel, const variant_form& form, const std::string& name) {
        const inspection::kernel_study study{kernel};
        inspection::inspection_form watched;
        for (object_id id = 0; id < study.memory.objects.size(); ++id) {
            const inspection::shared_object& object = study.memory.objects[id];
            if (!object.is_shared) continue;
            ++counts_[object.uninspected_because == nullptr ? "objects inspected" : "objects not inspected"];
            if (object.uninspected_because != nullptr) continue;
            watched.shadowed.add(id);
            if (!study.memory.is_local(id)) watched.unwritten.add(id);
        }
        if (!study.barriers.votes.empty()) ++counts_["kernels with votes"];
        if (const char* reason = study.barriers.uninspected_because)
            report("note", join({"the barriers of ", name, " are not inspected: ", reason}));
        inspection::variant_plan plan{study, watched};
        ++counts_["inspected variants"];
        require_build(emit_inspected(plan, form, judge_.quirks).text, name + ".inspected");
    }

    void check_types(const type_assertions& assertions) {
        counts_["expressions compared with Clang"] += assertions.expressions;
        counts_["layouts compared with Clang"] += assertions.records;
        counts_["expressions of unknown type"] += assertions.untyped.size();
        if (!assertions.untyped.empty())
            report("note", "the type is unknown at " + assertions.untyped.front());
        require_build(assertions.text(), "types");
    }

    const request& asked_;
    const compiler& judge_;
    fs::path file_;
    std::string options_;
    std::map<std::string, std::size_t> counts_;
};

bool check(const request& asked) {
    std::unique_ptr<compiler> judge;
    if (asked.uses_driver) {
        auto device = std::make_unique<driver>();
        std::printf("Building on %s\n", device->name().c_str());
        judge = std::move(device);
    } else {
        judge = std::make_unique<clang>(asked.clang);
    }
    checker checks{asked, *judge};
    for (std::size_t index = asked.shard; index < asked.files.size(); index += asked.shards)
        checks.check_file(asked.files[index]);
    return checks.print_counts();
}

}  // namespace
}  // namespace tools

int main(int count, char** words) {
    try {
        return tools::check(tools::read_request({words + 1, words + count})) ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
