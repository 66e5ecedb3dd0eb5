// A program: its source as the device's compiler sees it, its build, and the builds derived from it.
#pragma once

#include "../source/layout_probe.hpp"
#include "../source/options.hpp"
#include "compiler.hpp"

namespace clsafe::detail {

/// All that is needed to build a program again, on any device.
struct program_recipe {
    named_text main;
    std::vector<named_text> embedded;
    bool is_file = false;
    std::string options, defines;
    bool operator==(const program_recipe&) const = default;
};

struct program_state {
    context_state* context = nullptr;  ///< Whoever holds a program holds its context too.
    handle<cl_program> native;
    std::vector<std::string> names;
    std::optional<program_recipe> recipe;
    std::vector<named_text> files_read;
    std::string driver_options;
    std::unique_ptr<const unit> source;  ///< Null for a binary or an adopted program.

    std::mutex mutex;  ///< For the members below.
    std::map<std::string, std::unique_ptr<const kernel_source>, std::less<>> kernels;
    std::map<std::string, built_program> derived;  ///< By their text.
    std::map<std::string, std::vector<std::uint64_t>> probe_results;

    /// Null if the kernel's code cannot be read.
    const kernel_source* code_of(std::string_view name) {
        const std::lock_guard lock{mutex};
        const auto found = kernels.find(name);
        if (found != kernels.end()) return found->second.get();
        return (kernels[std::string{name}] = source ? kernel_source::read(*source, name) : nullptr).get();
    }

    const built_program& derive(const queue_state& q, const std::string& text, std::string_view label,
                                call_site where) {
        const std::lock_guard lock{mutex};
        if (const auto found = derived.find(text); found != derived.end()) return found->second;
        std::string options = "-w ";
        for (const std::string& word : option_words(driver_options))
            if (word != "-Werror" && word != "-w") options += word + ' ';
        built_program built = compile(q, text, options, !source->text.failure, label, where);
        return derived[text] = std::move(built);
    }
};

inline std::shared_ptr<program_state> sourceless_program(const queue_state& q, built_program built,
                                                         call_site where) {
    if (!built.native)
        throw build_error{
            "a program without source", where, {"does not build on ", q.device().name, ":\n", built.log}};
    auto p = std::make_shared<program_state>();
    p->context = q.context.get();
    p->names = kernels_in(built.native.get(), where);
    p->native = std::move(built.native);
    return p;
}

/// A context keeps its latest programs, so that kernels made from one source, at any time, share builds.
struct program_store final : context_part {
    std::mutex mutex;
    std::vector<std::shared_ptr<program_state>> recent;  ///< Oldest first.
    std::map<std::string, answers> answers_by_options;
};

class program_builder {
public:
    static std::shared_ptr<program_state> build(queue_state& q, const program_recipe& recipe,
                                                call_site where) {
        q.context->health->require_alive("a build", where);
        auto& store = q.context->part<program_store>(q.context->programs);
        const std::lock_guard lock{store.mutex};
        const auto found = std::find_if(store.recent.begin(), store.recent.end(),
                                        [&](const auto& p) { return p->recipe == recipe && is_fresh(*p); });
        if (found != store.recent.end()) {
            std::rotate(found, found + 1, store.recent.end());
        } else {
            store.recent.push_back(program_builder{q, recipe, where}.run(store));
            if (store.recent.size() > 32) store.recent.erase(store.recent.begin());
        }
        return store.recent.back();
    }

private:
    program_builder(queue_state& q, const program_recipe& recipe, call_site where)
        : q_{q}, recipe_{recipe}, options_{parse_options(recipe.options)}, where_{where} {}

    static bool is_fresh(const program_state& p) {
        for (const named_text& file : p.files_read)
            if (read_file(path_of(file.name), max_source_bytes) != file.text) return false;
        return true;
    }

    std::shared_ptr<program_state> run(program_store& store) {
        p_->context = q_.context.get();
        p_->recipe = recipe_;
        p_->driver_options = options_.rest;
        environment_.defines = options_.defines + recipe_.defines;
        environment_.find_include = [this](std::string_view name, const std::string& from) {
            return find_include(name, from);
        };
        environment_.known = store.answers_by_options[options_.rest];
        environment_.likely_macros = q_.device().extensions +
                                     " __OPENCL_VERSION__ __OPENCL_C_VERSION__ CL_VERSION_1_0 CL_VERSION_1_1 "
                                     "CL_VERSION_1_2 __ENDIAN_LITTLE__ "
                                     "__IMAGE_SUPPORT__ __clang__ M_PI M_PI_F MAXFLOAT INFINITY NAN FLT_MAX "
                                     "FLT_MIN FLT_EPSILON INT_MAX INT_MIN UINT_MAX";
        // The build itself checks the guesses. Only if one was wrong are they settled apart, and the build
        // repeated.
        read_source();
        built_program built = build_source();
        if (!p_->source->text.guesses.empty() && (!built.native || learn(built.native.get()))) {
            for (read_source(); !p_->source->text.guesses.empty(); read_source()) {
                const built_program probe =
                    compile(q_,
                            guess_checks(p_->source->text.guesses) +
                                "__kernel void clsafe_none(__global int* p) { *p = 0; }\n",
                            options_.rest, true, "conditions", where_);
                if (!probe.native) refuse(built.native ? probe.log : built.log);
                learn(probe.native.get());
            }
            if (built.native || any_wrong_) built = build_source();
        }
        if (!built.native) refuse(built.log);
        if (environment_.known.size() < 4096) store.answers_by_options[options_.rest] = environment_.known;
        // PoCL prefixes the name of a kernel that is also that of a built-in.
        for (const std::string& name : kernels_in(built.native.get(), where_))
            p_->names.push_back(
                name.starts_with("_cl_") && p_->source->kernel_named(name.substr(4)) ? name.substr(4) : name);
        p_->native = std::move(built.native);
        return p_;
    }

    void read_source() {
        p_->files_read.clear();
        p_->source = std::make_unique<unit>(preprocessor::run(recipe_.main, environment_));
        if (const auto& failure = p_->source->text.failure; failure && failure->past_limit)
            throw limit_error{subject(), where_, {"is past a limit: ", failure->reason}};
        if (++readings_ > 64)
            throw limit_error{
                subject(), where_, {"has more than 64 levels of conditions on the compiler's own macros"}};
    }

    built_program build_source() {
        const preprocessed& text = p_->source->text;
        const bool unread = text.failure.has_value();
        return compile(q_, guess_checks(text.guesses) + text.flat,
                       options_.rest + (unread ? "-cl-kernel-arg-info" : ""), !unread, recipe_.main.name,
                       where_);
    }

    /// Takes the answers to the current guesses from a program that holds their checks. True if one was
    /// wrong.
    bool learn(cl_program program) {
        const std::vector<std::string> names = kernels_in(program, where_);
        bool found = false;
        std::size_t i = 0;
        for (const auto& [question, guess] : p_->source->text.guesses) {
            const bool wrong =
                std::find(names.begin(), names.end(), join({wrong_guess_prefix, i++})) != names.end();
            environment_.known[question] = guess != wrong;
            found |= wrong;
        }
        any_wrong_ |= found;
        return found;
    }

    /// Beside the including file, then among the embedded files, the -I folders and the working folder.
    std::optional<named_text> find_include(std::string_view written, const std::string& from) {
        std::string name{written};
        std::replace(name.begin(), name.end(), '\\', '/');
        const bool from_disk = from == recipe_.main.name ? recipe_.is_file : !is_embedded(from);
        const std::filesystem::path folder = from == recipe_.main.name && !recipe_.is_file
                                                 ? std::filesystem::path{}
                                                 : path_of(from).parent_path();
        for (const std::string& wanted : {utf8_of((folder / path_of(name)).lexically_normal()), name})
            for (const named_text& file : recipe_.embedded)
                if (!from_disk && file.name == wanted) return file;
        std::vector<std::filesystem::path> folders;
        if (from_disk) folders.push_back(folder);
        for (const std::string& extra : options_.include_folders) folders.push_back(path_of(extra));
        folders.emplace_back();
        for (const std::filesystem::path& base : folders) {
            std::error_code failed;
            const std::filesystem::path path = base / path_of(name);
            if (!std::filesystem::is_regular_file(path, failed)) continue;
            std::optional<std::string> text = read_file(path, max_source_bytes);
            // One name for each file, for #pragma once; through a link, the tidy name would be another file.
            const bool tidy = std::filesystem::equivalent(path, path.lexically_normal(), failed);
            if (text)
                return p_->files_read.emplace_back(
                    named_text{utf8_of(tidy ? path.lexically_normal() : path), std::move(*text)});
        }
        return std::nullopt;
    }

    bool is_embedded(const std::string& name) const {
        return std::any_of(recipe_.embedded.begin(), recipe_.embedded.end(),
                           [&](const named_text& file) { return file.name == name; });
    }

    std::string subject() const { return join({"the program '", recipe_.main.name, "'"}); }

    [[noreturn]] void refuse(const std::string& log) const {
        for (const token& t : p_->source->text.tokens)
            if (!q_.device().limits.has_double && t.is_word() && builtin_named(t.text).element == scalar::f64)
                throw limit_error{subject(),
                                  where_,
                                  {"uses ", t.text, " at line ", t.line, ", but ", q_.device().name,
                                   " has no double precision (cl_khr_fp64); use float, or another device"}};
        throw build_error{subject(), where_, {"does not build on ", q_.device().name, ":\n", log}};
    }

    queue_state& q_;
    const program_recipe& recipe_;
    parsed_options options_;
    call_site where_;
    source_environment environment_;
    std::shared_ptr<program_state> p_ = std::make_shared<program_state>();
    int readings_ = 0;
    bool any_wrong_ = false;
};

}  // namespace clsafe::detail
