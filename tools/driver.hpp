// Asks the driver of the default device about OpenCL C, by building it. No binary is cached.
#pragma once

#include <clsafe/clsafe.hpp>
#include <clsafe/detail/driver/compiler.hpp>

#include "compiler.hpp"

namespace tools {

class driver final : public compiler {
public:
    driver() { quirks = state_of(queue_)->device().quirks; }

    std::string name() const { return queue_.device().name(); }

    std::vector<std::string> errors_in(const std::string& text, const std::string& options) const override {
        const built_program built = build(text, options);
        return built.native ? std::vector<std::string>{} : errors_of(built.log);
    }

    std::string kernel_names(const std::string& text, const std::string& options) const override {
        const built_program built = build(text, options);
        std::string names;
        if (!built.native) return names;
        for (const std::string& kernel : kernels_in(built.native.get(), clsafe::call_site::here()))
            names += kernel + ";";
        return names;
    }

private:
    built_program build(const std::string& text, const std::string& options) const {
        return compile(*state_of(queue_), text, "-w " + options, false, "check", clsafe::call_site::here());
    }

    clsafe::queue queue_;
};

}  // namespace tools
