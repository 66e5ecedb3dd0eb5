// OpenCL C built for a queue's device.
//
// Each constructor hands the text and the options to the core, which builds them or finds an earlier build.
// A kernel is "sealed" when its code cannot be read or copied, so that it is launched just as it is stated.
#pragma once
#include "detail/hide_macros.hpp"

#include "build_options.hpp"
#include "queue.hpp"

namespace clsafe {

/// Reads a `.cl` file for `program`. Its includes are looked for beside it.
/// `path` is a `std::filesystem::path`, or a string in UTF-8.
template <class Path>
detail::loaded_file load(const Path& path, call_site where = call_site::here()) {
    if constexpr (requires { path.u8string(); }) {
        const auto text = path.u8string();
        return detail::core::load_file({text.begin(), text.end()}, where);
    } else {
        return detail::core::load_file(std::string{path}, where);
    }
}

class program_object;

/// A shared handle to a built program. Programs with the same text, options and context share a build.
///
///     program filters{q, load("filters.cl"), "-D RADIUS=3"};
///     any_kernel blur{filters, "blur"};
class program {
public:
    /// An empty handle, to be assigned later. Any other use of it throws.
    program() = default;

    template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view> program(const queue& queue,
                                                                          const Text& text,
                                                                          const build_options& options = {},
                                                                          call_site where = call_site::here())
        : program{queue, source{std::string_view{text}}, options, where} {}
    program(const queue& queue, const source& code, const build_options& options = {},
            call_site where = call_site::here())
        : queue_{state_of(queue)},
          state_{detail::core::build(*state_of(queue), code, false, options.flags(), options.defines(),
                                     where)} {}
    program(const queue& queue, const detail::loaded_file& file, const build_options& options = {},
            call_site where = call_site::here())
        : queue_{state_of(queue)},
          state_{detail::core::build(*state_of(queue), {file.text, file.path}, true, options.flags(),
                                     options.defines(), where)} {}

    program(const queue& queue, detail::core::program_ptr state)
        : queue_{state_of(queue)}, state_{std::move(state)} {}
    program(const program&) = default;
    // The old program must go before the old queue, whose context it lives in.
    program& operator=(program other) noexcept {
        std::swap(queue_, other.queue_);
        std::swap(state_, other.state_);
        return *this;
    }

    /// Makes a program from what `binary()` gave on the same device and driver. Its kernels are sealed.
    static program from_binary(const queue& queue, std::span<const unsigned char> binary,
                               call_site where = call_site::here()) {
        return {queue, detail::core::build_binary(*state_of(queue), binary, where)};
    }

    /// Links sources that were compiled apart, with the linker's `options`. The kernels get every protection,
    /// unless the sources cannot be merged into one; they are then sealed, and their reports say why.
    static program link(const queue& queue, const std::vector<program_object>& objects,
                        std::string_view options = {}, call_site where = call_site::here());

    /// Shares a built program, given as a raw handle or an object of CLHPP or Boost.Compute. Its source and
    /// options are read from the handle, and its includes from disk. Without a source its kernels are sealed.
    template <class Native>
    static program adopt(const queue& queue, const Native& native, call_site where = call_site::here()) {
        return {queue, detail::core::adopt_program(*state_of(queue), detail::native_of(native), where)};
    }

    explicit operator bool() const { return state_ != nullptr; }

    std::vector<std::string> kernel_names(call_site where = call_site::here()) const {
        return detail::core::kernel_names(*state_of(*this, where));
    }
    std::vector<unsigned char> binary(call_site where = call_site::here()) const {
        return detail::core::binary_of(*state_of(*this, where), where);
    }
    /// Null for an empty handle.
    cl_program native() const { return state_ ? detail::core::native_program(*state_) : nullptr; }

    friend const detail::queue_ptr& queue_of(const program& handle) { return handle.queue_; }
    friend const detail::core::program_ptr& state_of(const program& handle, call_site where) {
        if (!handle)
            throw error{"a program", where, {"is empty: assign one that was built before you use it"}};
        return handle.state_;
    }

private:
    detail::queue_ptr queue_;
    detail::core::program_ptr state_;
};

/// A source that is compiled but not linked. It is a shared handle, and takes what `program` takes.
///
///     const program_object noise{q, load("noise.cl")};
///     const program clouds = program::link(q, {noise, program_object{q, load("clouds.cl")}});
class program_object {
public:
    program_object(const queue& queue, const source& code, const build_options& options = {},
                   call_site where = call_site::here())
        : compiled_{queue, detail::core::build_object(*state_of(queue), code, false, options.flags(),
                                                      options.defines(), where)} {}
    program_object(const queue& queue, const detail::loaded_file& file, const build_options& options = {},
                   call_site where = call_site::here())
        : compiled_{queue, detail::core::build_object(*state_of(queue), {file.text, file.path}, true,
                                                      options.flags(), options.defines(), where)} {}
    template <class Text>
    requires std::is_convertible_v<const Text&, std::string_view> program_object(
        const queue& queue, const Text& text, const build_options& options = {},
        call_site where = call_site::here())
        : program_object{queue, source{std::string_view{text}}, options, where} {}

private:
    friend class program;
    program compiled_;
};

inline program program::link(const queue& queue, const std::vector<program_object>& objects,
                             std::string_view options, call_site where) {
    std::vector<const detail::program_state*> states;
    states.reserve(objects.size());
    for (const program_object& object : objects) states.push_back(object.compiled_.state_.get());
    return {queue, detail::core::link(*state_of(queue), states, options, where)};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
