// What check_kernels needs of an OpenCL C compiler. clang.hpp and driver.hpp provide it.
#pragma once

#include <clsafe/detail/driver/includes.hpp>
#include <clsafe/detail/driver/quirks.hpp>
#include <clsafe/detail/syntax/parsed_source.hpp>
#include <sstream>

namespace tools {

using namespace clsafe::detail;

class compiler {
public:
    driver_quirks quirks;

    virtual ~compiler() = default;

    /// One line for each error. Empty if it accepts the text. `options` have no -D and no -I.
    virtual std::vector<std::string> errors_in(const std::string& text, const std::string& options) const = 0;

    /// Text in which the name of each kernel of the source stands before a `(` or a `;`.
    virtual std::string kernel_names(const std::string& text, const std::string& options) const = 0;

    /// Preprocesses and parses. This compiler decides each condition on its own macros.
    parsed_source read(const program_recipe& recipe) const {
        const parsed_options options = parse_options(recipe.options);
        include_finder includes{recipe};
        source_environment environment;
        environment.defines = options.defines;
        environment.find_include = [&](std::string_view name, const std::string& from) {
            return includes.find(name, from);
        };
        answers& known = known_[options.rest];
        for (;;) {
            environment.known = known;
            preprocessed text = preprocessor::run(recipe.main, environment);
            if (text.guesses.empty()) return {std::move(text), quirks.address_bits / 8, options.rest};
            const std::string names =
                kernel_names(guess_checks(text.guesses) + "__kernel void none(void) {}\n", options.rest);
            std::size_t number = 0;
            for (const auto& [question, guess] : text.guesses) {
                const std::string name = join({wrong_guess_prefix, number++});
                known[question] = guess != (contains(names, name + "(") || contains(names, name + ";"));
            }
        }
    }

protected:
    /// The lines of a failed build's log that are errors, or else the whole log.
    static std::vector<std::string> errors_of(const std::string& log) {
        std::vector<std::string> errors;
        std::istringstream lines{log};
        for (std::string line; std::getline(lines, line);)
            if (contains(line, "error")) errors.push_back(line);
        if (errors.empty()) errors.push_back("the build failed: " + log);
        return errors;
    }

private:
    mutable std::map<std::string, answers> known_;  ///< By the options.
};

}  // namespace tools
