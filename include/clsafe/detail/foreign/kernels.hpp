// The library's own kernels that stand for those of other code on one queue.
//
// A launch names a source and a kernel. The first time, the source is built, and the library makes its own
// kernel or notes why it cannot. Later launches find that again, and the latest one needs no search.
#pragma once

#include "raw_arguments.hpp"
#include "source.hpp"

namespace clsafe::detail {

/// One kernel of a source on one queue. All `cl_kernel`s of that name share it, so a program that makes a
/// kernel for each launch still has warm launches.
struct foreign_kernel {
    std::shared_ptr<program_state> program;  ///< This and `name` identify the kernel.
    std::string name;
    core::kernel_ptr state;
    std::optional<raw_arguments> arguments;
    std::string unprotected;          ///< Why it cannot be launched through the core; empty if it can.
    std::optional<id_set> told_open;  ///< The accesses that the caller has been told are open.
};

/// The core is not told when the caller releases a program, so kernels are kept in two generations. One that
/// is used moves to the young generation, and the old one is dropped whenever the young one is full.
class foreign_kernels {
public:
    /// The result is valid until the next call.
    foreign_kernel& get(const queue_ptr& queue, foreign_source& code, std::string_view name,
                        call_site where) {
        if (latest_ != nullptr && latest_source_ == code.id && latest_->name == name) return *latest_;
        latest_ = nullptr;
        latest_source_ = code.id;
        latest_ = &find_or_make(queue, code, name, where);
        return *latest_;
    }

private:
    using key = std::pair<std::uint64_t, std::uint64_t>;  ///< The id of the source, and the hash of the name.
    using generation = std::map<key, std::shared_ptr<foreign_kernel>>;
    static constexpr std::size_t generation_size = 256;

    CLSAFE_OUT_OF_LINE foreign_kernel& find_or_make(const queue_ptr& queue, foreign_source& code,
                                                    std::string_view name, call_site where) {
        const key wanted{code.id, hash_text(name)};
        const auto found = young_.find(wanted);
        if (found != young_.end() && found->second->name == name) return *found->second;

        const foreign_source::device_build build = code.build_for(*queue, where);
        std::shared_ptr<foreign_kernel> kernel = find(build.program, name);
        if (!kernel) kernel = make(queue, build, name, where);
        if (young_.size() >= generation_size) {
            old_ = std::move(young_);
            young_.clear();
        }
        young_[wanted] = kernel;
        return *kernel;
    }

    /// Sources of equal text and options share a build, and so their kernels.
    std::shared_ptr<foreign_kernel> find(const std::shared_ptr<program_state>& program,
                                         std::string_view name) const {
        for (const generation* kernels : {&young_, &old_})
            for (const auto& [ignored, kernel] : *kernels)
                if (program && kernel->program == program && kernel->name == name) return kernel;
        return nullptr;
    }

    static std::shared_ptr<foreign_kernel> make(const queue_ptr& queue,
                                                const foreign_source::device_build& build,
                                                std::string_view name, call_site where) {
        auto kernel = std::make_shared<foreign_kernel>();
        kernel->program = build.program;
        kernel->name = name;
        kernel->unprotected = build.failure;
        if (!build.program) return kernel;
        try {
            kernel->state =
                core::make_kernel(queue, build.program, name_in_source(*build.program, name), nullptr, where);
        } catch (const device_error&) {
            throw;
        } catch (const error& refusal) {
            // The driver has made this kernel, so it must run.
            kernel->unprotected = join({"clsafe cannot make it (", refusal.what(), ")"});
            return kernel;
        }
        const kernel_facts facts = core::facts_of(*kernel->state);
        kernel->arguments.emplace(facts);
        kernel->unprotected = facts.sealed_because;
        for (const kernel_facts::parameter& parameter : facts.parameters)
            if (kernel->unprotected.empty() &&
                (parameter.kind == binding::foreign || parameter.kind == binding::unknown))
                kernel->unprotected =
                    join({"its parameter '", parameter.name, "' is of a type that clsafe cannot pass"});
        return kernel;
    }

    generation young_;
    generation old_;
    foreign_kernel* latest_ = nullptr;  ///< It is in the young generation.
    std::uint64_t latest_source_ = 0;
};

}  // namespace clsafe::detail
