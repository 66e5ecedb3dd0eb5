// The source of a program that other code has built, and the library's own builds of it.
//
// The library never launches the caller's `cl_program`. A kernel of ours on it would stop the caller from
// building it again, and would show in its reference count.
#pragma once

#include "../driver/adopted_programs.hpp"
#include "../driver/linking.hpp"

namespace clsafe::detail {

/// A source that other code has compiled, as one device's compiler saw it.
struct foreign_object {
    std::unique_ptr<const parsed_source> source;
    std::string options;
};

struct foreign_source {
    /// A build for one device. `program` is null if there is none, and `failure` then says why.
    struct device_build {
        std::shared_ptr<context_state> context;  ///< The program lives in it.
        std::shared_ptr<program_state> program;
        std::string failure;
    };

    explicit foreign_source(program_recipe given, std::string why_empty = "it has no source")
        : recipe{std::move(given)}, why_empty_{std::move(why_empty)} {}

    const program_recipe recipe;
    const std::uint64_t id = unique_number();  ///< Unlike its address, this is never reused.

    device_build build_for(queue_state& queue, call_site where) {
        const std::lock_guard lock{mutex_};
        for (const device_build& known : builds_)
            if (known.context == queue.context) return known;
        builds_.push_back(build(queue, where));
        return builds_.back();
    }

    void release_builds() {
        const std::lock_guard lock{mutex_};
        // The files may have changed since, so from now on the text that was read stands for them.
        if (!builds_.empty() && has_includes()) frozen_ = self_contained_recipe();
        builds_.clear();
    }

    /// Whether "include" follows a `#`, or ends `__has_include`.
    bool has_includes() const {
        const std::string_view text = recipe.main.text;
        for (std::size_t at = text.find("include", 1); at != std::string_view::npos;
             at = text.find("include", at + 1)) {
            const std::size_t before = text.find_last_not_of(" \t", at - 1);
            if (before != std::string_view::npos && (text[before] == '#' || text[before] == '_')) return true;
        }
        return false;
    }

    /// A recipe that needs no file, or nothing if the files have not been read.
    std::optional<program_recipe> portable_recipe() {
        const std::lock_guard lock{mutex_};
        if (recipe.main.text.empty()) return std::nullopt;
        return has_includes() ? self_contained_recipe() : recipe;
    }

private:
    std::optional<program_recipe> self_contained_recipe() const {
        if (builds_.empty() || !builds_.front().program) return frozen_;
        const program_state& program = *builds_.front().program;
        program_recipe flat;
        flat.main = {recipe.main.name, program.source->text.flat};
        flat.options = program.driver_options;
        return flat;
    }

    device_build build(queue_state& queue, call_site where) const {
        if (recipe.main.text.empty()) return {queue.context, nullptr, why_empty_};
        program_recipe quiet = frozen_.value_or(recipe);
        quiet.options += " -w";  // Some drivers print warnings, and the caller has seen them once.
        try {
            std::shared_ptr<program_state> program = program_builder::build(queue, quiet, where);
            if (const auto& failure = program->source->text.failure)
                return {queue.context, nullptr, "its source cannot be read: " + failure->reason};
            return {queue.context, std::move(program), {}};
        } catch (const build_error& refusal) {
            return {queue.context, nullptr, first_line_of(refusal)};
        } catch (const limit_error& refusal) {
            return {queue.context, nullptr, first_line_of(refusal)};
        }
    }

    static std::string first_line_of(const error& refusal) {
        const std::string_view text = refusal.what();
        return join({"clsafe cannot build its source (", text.substr(0, text.find('\n')), ")"});
    }

    const std::string why_empty_;  ///< Why the recipe has no text, if it has none.
    std::mutex mutex_;
    std::vector<device_build> builds_;
    std::optional<program_recipe> frozen_;
};

/// Binaries are handed out unchanged, so that they also load without the library. The build cache holds the
/// source of each, as its options, a zero byte and its text.
class binary_origins {
public:
    static void remember(std::string_view binary, const program_recipe& recipe) {
        const build_cache folder = cache();
        if (folder.is_on()) folder.store(key(binary), recipe.options + '\0' + recipe.main.text);
    }

    static std::optional<program_recipe> find(std::string_view binary) {
        const std::string entry = cache().load(key(binary));
        const std::size_t zero = entry.find('\0');
        if (zero == std::string::npos) return std::nullopt;
        program_recipe recipe;
        recipe.main = {std::string{source{""}.name}, entry.substr(zero + 1)};
        recipe.options = entry.substr(0, zero);
        return recipe;
    }

private:
    static build_cache cache() { return build_cache{environment("CLSAFE_CACHE_DIR")}; }
    static std::string key(std::string_view binary) {
        return join({"the source of a binary ", binary.size(), " ", hash_text(binary)});
    }
};

}  // namespace clsafe::detail
