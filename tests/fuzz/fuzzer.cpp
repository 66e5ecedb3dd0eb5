// The libFuzzer entry for the function that CLSAFE_FUZZ_TARGET names: one of properties.hpp, or `modelling`.
#include <clsafe/detail/analysis/index/build_model.hpp>

#include "mutation.hpp"
#include "properties.hpp"

#ifndef CLSAFE_FUZZ_TARGET
#define CLSAFE_FUZZ_TARGET rewriting
#endif

namespace fuzz {

/// Also builds the prover's model of each kernel, where only the sanitizers judge the result.
inline void modelling(std::string_view text) {
    rewriting(text);
    const parsed_source source = parse(text);
    for (const function& each : source.tree.functions) {
        const auto kernel = summarise(source, each.name);
        if (kernel && kernel->kind != clsafe::kernel_kind::sealed) model_of(*kernel);
    }
}

}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz::CLSAFE_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
    return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// Three edits in four are of tokens, and the others are libFuzzer's own.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
    std::mt19937 random{seed};
    if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
    char* const text = reinterpret_cast<char*>(data);
    return fuzz::mutated({text, size}, random).copy(text, most);
}
