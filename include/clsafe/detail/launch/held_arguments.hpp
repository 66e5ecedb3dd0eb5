// A launch's arguments, copied so that they stay as they were passed.
//
// An `argument` only points to the caller's object. A progress callback runs between slices, and may release
// or change that object. A released buffer would then be pooled, handed out again, and still be written.
#pragma once

#include "../driver/images.hpp"

namespace clsafe::detail {

class held_arguments {
public:
    explicit held_arguments(std::span<const argument> passed) : arguments_(passed.begin(), passed.end()) {
        for (argument& held : arguments_) {
            std::shared_ptr<void> copy = copy_of(held);
            if (!copy) continue;
            held.data = copy.get();
            copies_.push_back(std::move(copy));
        }
    }

    std::span<const argument> all() const { return arguments_; }

private:
    /// Null for numbers, which are read once before the first slice, and for `chunked` host data.
    static std::shared_ptr<void> copy_of(const argument& given) {
        if (given.kind == argument_kind::sampler)
            return std::make_shared<sampler_state>(*static_cast<const sampler_state*>(given.data));
        if (given.kind == argument_kind::bytes) {
            const auto text =
                std::make_shared<std::string>(static_cast<const char*>(given.data), given.type->size);
            return {text, text->data()};
        }
        if (is_device_memory(given.kind))
            return std::make_shared<memory_span>(*static_cast<const memory_span*>(given.data));
        return nullptr;
    }

    std::vector<argument> arguments_;
    std::vector<std::shared_ptr<void>> copies_;
};

}  // namespace clsafe::detail
