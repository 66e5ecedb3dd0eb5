// A program: its source as the device's compiler sees it, its build, and the builds derived from it.
//
// The analysis must read the same code as the driver, so the library preprocesses the source itself. A
// condition such as `#ifdef cl_khr_fp16` depends on the compiler's own macros, and the preprocessor guesses
// the answer. `program_builder` adds a check of each guess to the text that it builds: a kernel that exists
// only if the guess was wrong. If such a kernel appears, the source is read again with the right answers.
//
// A derived build is one of generated code, such as a variant of a kernel with bounds checks.
#pragma once

#include "../analysis/index/build_model.hpp"
#include "../analysis/summarise.hpp"
#include "../lex/build_log.hpp"
#include "compiler.hpp"
#include "includes.hpp"

namespace clsafe::detail {

/// PoCL puts this before the name of a kernel that is also the name of a built-in function.
inline constexpr std::string_view pocl_kernel_prefix = "_cl_";

/// What the analysis knows of one kernel. All kernel objects of a program share it.
struct kernel_code {
    std::unique_ptr<const kernel_summary> summary;
    index_model model;

    explicit kernel_code(std::unique_ptr<const kernel_summary> read)
        : summary{std::move(read)}, model{model_of(*summary)} {}
};

enum class derived_build : std::uint8_t {
    cached,
    uncached,
    with_argument_info,  ///< It is not cached either, since a binary need not keep that.
};

struct program_state {
    context_state* context = nullptr;  ///< Whoever holds a program holds its context too.
    handle<cl_program> native;
    std::vector<std::string> names;
    std::optional<program_recipe> recipe;
    std::optional<include_finder> includes;
    std::string driver_options;
    std::unique_ptr<const parsed_source> source;  ///< Null if the driver has only a binary of it.
    std::string why_no_source = "it has no source";

    std::mutex mutex;  ///< For the members below.
    std::map<std::string, std::unique_ptr<const kernel_code>, std::less<>> kernels;
    std::map<std::string, built_program> derived;  ///< By their text.

    /// Null if the kernel's code cannot be read.
    const kernel_code* code_of(std::string_view name) {
        const std::lock_guard lock{mutex};
        const auto found = kernels.find(name);
        if (found != kernels.end()) return found->second.get();
        std::unique_ptr<const kernel_summary> summary = source ? summarise(*source, name) : nullptr;
        std::unique_ptr<const kernel_code>& code = kernels[std::string{name}];
        if (summary) code = std::make_unique<kernel_code>(std::move(summary));
        return code.get();
    }

    const built_program& derive(const queue_state& queue, const std::string& text, std::string_view label,
                                call_site where, derived_build kind = derived_build::cached,
                                std::string_view more_options = {}) {
        std::unique_lock lock{mutex};
        if (const auto found = derived.find(text); found != derived.end()) return found->second;
        // A build in the background must not hold up a launch.
        lock.unlock();
        std::string options = without_warnings(driver_options);
        options += more_options;
        if (kind == derived_build::with_argument_info) options += "-cl-kernel-arg-info ";
        built_program built = compile(queue, text, options,
                                      !source->text.failure && kind == derived_build::cached, label, where);
        lock.lock();
        return derived.emplace(text, std::move(built)).first->second;
    }
};

inline std::shared_ptr<program_state> sourceless_program(const queue_state& queue, built_program built,
                                                         call_site where) {
    if (!built.native)
        throw build_error{
            "a program without source", where, {"does not build on ", queue.device().name, ":\n", built.log}};
    auto program = std::make_shared<program_state>();
    program->context = queue.context.get();
    program->names = kernels_in(built.native.get(), where);
    program->native = std::move(built.native);
    return program;
}

[[noreturn]] inline void refuse_double(std::string_view subject, const device_info& device,
                                       std::string_view use, call_site where) {
    throw limit_error{subject,
                      where,
                      {"uses ", use, ", but ", device.name,
                       " has no double precision (cl_khr_fp64); use float, or another device"}};
}

/// A context keeps its latest programs, so that kernels made from one source, at any time, share builds.
struct program_store final : context_part {
    std::mutex mutex;
    std::vector<std::shared_ptr<program_state>> recent;  ///< Oldest first.
    std::vector<std::weak_ptr<program_state>> adopted;   ///< So that kernels of one handle share a reading.
    std::map<std::string, answers> answers_by_options;
};

class program_builder {
public:
    static std::shared_ptr<program_state> build(queue_state& queue, const program_recipe& recipe,
                                                call_site where) {
        queue.context->health->require_alive("a build", where);
        auto& store = queue.context->part<program_store>(queue.context->programs);
        const std::lock_guard lock{store.mutex};
        const auto found = std::find_if(store.recent.begin(), store.recent.end(), [&](const auto& program) {
            return program->recipe == recipe && program->includes->is_fresh();
        });
        if (found != store.recent.end()) {
            std::rotate(found, found + 1, store.recent.end());
        } else {
            store.recent.push_back(program_builder{queue, recipe, where}.run(store));
            if (store.recent.size() > most_recent_programs) store.recent.erase(store.recent.begin());
        }
        return store.recent.back();
    }

    /// Reads the source of a program that other code has built from `recipe`, and retains the program.
    static std::shared_ptr<program_state> read_built(queue_state& queue, cl_program native,
                                                     const program_recipe& recipe, call_site where) {
        auto& store = queue.context->part<program_store>(queue.context->programs);
        const std::lock_guard lock{store.mutex};
        std::erase_if(store.adopted, [](const auto& program) { return program.expired(); });
        for (const std::weak_ptr<program_state>& weak : store.adopted) {
            std::shared_ptr<program_state> known = weak.lock();
            if (known && known->native.get() == native && known->recipe == recipe) return known;
        }
        program_builder builder{queue, recipe, where};
        builder.prepare(store);
        builder.settle_guesses({});
        require(clRetainProgram(native), "adopting a program", where);
        std::shared_ptr<program_state> program = builder.finish(store, queue.context->own(native));
        store.adopted.push_back(program);
        return program;
    }

    /// Reads a source as the device's compiler would, and builds nothing of it.
    static std::shared_ptr<program_state> read_only(queue_state& queue, const program_recipe& recipe,
                                                    call_site where) {
        auto& store = queue.context->part<program_store>(queue.context->programs);
        const std::lock_guard lock{store.mutex};
        program_builder builder{queue, recipe, where};
        builder.prepare(store);
        builder.settle_guesses({});
        return builder.program_;
    }

private:
    static constexpr std::size_t most_recent_programs = 32;
    static constexpr std::size_t most_kept_answers = 4096;
    static constexpr int most_readings = 64;

    program_builder(queue_state& queue, const program_recipe& recipe, call_site where)
        : queue_{queue}, recipe_{recipe}, options_{parse_options(recipe.options)}, where_{where} {}

    /// The macros that the device's compiler probably defines. A good guess saves a build.
    static std::string likely_macros(const device_info& device) {
        // The version reads "OpenCL 3.0 ...", with its digits at 7 and 9, and the macro for that is 300.
        const std::string version =
            device.version.size() < 10 ? "120" : std::string{device.version[7], device.version[9], '0'};
        return join(
            {"__OPENCL_VERSION__=", version,
             " __OPENCL_C_VERSION__=120 CL_VERSION_1_0=100 CL_VERSION_1_1=110 CL_VERSION_1_2=120 "
             "CL_VERSION_2_0=200 __ENDIAN_LITTLE__ __clang__ __has_include true M_PI_F MAXFLOAT INFINITY NAN "
             "FLT_MAX FLT_MIN FLT_EPSILON INT_MAX INT_MIN UINT_MAX NULL ",
             device.limits.image2d[0] != 0 ? "__IMAGE_SUPPORT__ " : "",
             device.limits.has_double ? "M_PI DBL_MAX DBL_MIN DBL_EPSILON " : "", device.extensions});
    }

    std::shared_ptr<program_state> run(program_store& store) {
        prepare(store);
        // The build itself checks the guesses. Only if one was wrong are they settled in builds of their own,
        // and the build repeated.
        read_source();
        built_program built = build_source();
        if (!program_->source->text.guesses.empty()) {
            const bool must_settle = !built.native || learn(built.native.get());
            if (must_settle) {
                settle_guesses(built.native ? "" : built.log);
                if (built.native || any_wrong_) built = build_source();
            }
        }
        if (!built.native) refuse(built.log);
        return finish(store, std::move(built.native));
    }

    void prepare(program_store& store) {
        program_->context = queue_.context.get();
        program_->recipe = recipe_;
        program_->includes.emplace(*program_->recipe);
        program_->driver_options = options_.rest;
        environment_.defines = options_.defines + recipe_.defines;
        environment_.find_include = [this](std::string_view name, const std::string& from) {
            return program_->includes->find(name, from);
        };
        environment_.known = store.answers_by_options[options_.rest];
        environment_.likely_macros = likely_macros(queue_.device());
    }

    /// Reads the source until it needs no guess. `earlier_log` is that of a build that failed, if any.
    void settle_guesses(const std::string& earlier_log) {
        read_source();
        while (!program_->source->text.guesses.empty()) {
            const built_program probe =
                compile(queue_,
                        guess_checks(program_->source->text.guesses) +
                            "__kernel void clsafe_none(__global int* p) { *p = 0; }\n",
                        options_.rest, true, "conditions", where_);
            if (!probe.native) refuse(earlier_log.empty() ? probe.log : earlier_log);
            learn(probe.native.get());
            read_source();
        }
    }

    std::shared_ptr<program_state> finish(program_store& store, handle<cl_program> native) {
        if (environment_.known.size() < most_kept_answers)
            store.answers_by_options[options_.rest] = environment_.known;
        for (const std::string& name : kernels_in(native.get(), where_)) {
            const bool was_prefixed =
                name.starts_with(pocl_kernel_prefix) &&
                program_->source->kernel_named(name.substr(pocl_kernel_prefix.size())) != no_id;
            program_->names.push_back(was_prefixed ? name.substr(pocl_kernel_prefix.size()) : name);
        }
        program_->native = std::move(native);
        return program_;
    }

    void read_source() {
        program_->source =
            std::make_unique<parsed_source>(preprocessor::run(recipe_.main, environment_),
                                            queue_.device().quirks.address_bits / 8, options_.rest);
        const std::optional<source_failure>& failure = program_->source->text.failure;
        if (failure && failure->past_limit)
            throw limit_error{subject(), where_, {"is past a limit: ", failure->reason}};
        if (failure && failure->is_broken)
            throw build_error{subject(), where_, {"cannot be read: ", failure->reason}};
        ++readings_;
        if (readings_ > most_readings)
            throw limit_error{
                subject(), where_, {"has more than 64 levels of conditions on the compiler's own macros"}};
    }

    built_program build_source() {
        const preprocessed& text = program_->source->text;
        built_program built = compile(queue_, guess_checks(text.guesses) + text.flat, options_.rest,
                                      !text.failure, recipe_.main.name, where_);
        if (!built.native) built.log = with_users_places(built.log, text);
        return built;
    }

    /// Takes the answers to the current guesses from a program that holds their checks. True if one was
    /// wrong.
    bool learn(cl_program program) {
        std::set<std::string> names;
        for (const std::string& name : kernels_in(program, where_)) names.insert(name);
        bool found = false;
        std::size_t i = 0;
        for (const auto& [question, guess] : program_->source->text.guesses) {
            const bool wrong = names.contains(join({wrong_guess_prefix, i}));
            ++i;
            environment_.known[question] = guess != wrong;
            found |= wrong;
        }
        any_wrong_ |= found;
        return found;
    }

    std::string subject() const { return join({"the program '", recipe_.main.name, "'"}); }

    [[noreturn]] void refuse(const std::string& log) const {
        const device_info& device = queue_.device();
        for (const token& word : program_->source->text.tokens) {
            const scalar type = word.is_word() ? builtin_named(word.text).element : scalar::none;
            const auto use = [&] {
                return join({word.text, " at ", program_->source->text.files[word.file], ":", word.line});
            };
            if (type == scalar::f64 && !device.limits.has_double)
                refuse_double(subject(), device, use(), where_);
            if ((type == scalar::i64 || type == scalar::u64) && !device.quirks.has_64_bit_integers)
                throw limit_error{subject(),
                                  where_,
                                  {"uses ", use(), ", but ", device.name,
                                   " has no 64-bit integers (cles_khr_int64); use int, or another device"}};
        }
        throw build_error{subject(), where_, {"does not build on ", queue_.device().name, ":\n", log}};
    }

    queue_state& queue_;
    const program_recipe& recipe_;
    parsed_options options_;
    call_site where_;
    source_environment environment_;
    std::shared_ptr<program_state> program_ = std::make_shared<program_state>();
    int readings_ = 0;
    bool any_wrong_ = false;
};

}  // namespace clsafe::detail
