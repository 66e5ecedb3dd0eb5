// Kernels: shared handles, usable from any thread, that are launched by calling them.
//
// There are three kernel types, which differ in what they can check at compile time: `kernel` has a declared
// signature, `kernel_from` has its source, and `any_kernel` has neither. A call checks the argument types,
// packs the arguments into a plain array on the stack, and passes that to the core, which checks the rest.
#pragma once
#include "detail/hide_macros.hpp"

#include "argument_list.hpp"
#include "detail/shell/declared_check.hpp"
#include "launch_options.hpp"
#include "program.hpp"

namespace clsafe {
namespace detail {

/// Chooses the function that launches with these arguments. Objects of CLHPP need one that adopts them first.
template <class... Arguments>
constexpr launcher launcher_for() {
    launcher chosen = core::launch;
    [[maybe_unused]] const auto consider = [&]<class Traits>(Traits) {
        if constexpr (Traits::is_handle) chosen = Traits::form::launch;
    };
    (consider(argument_traits<Arguments>{}), ...);
    return chosen;
}

template <class... Arguments>
inline constexpr bool is_list = sizeof...(Arguments) == 1 &&
                                (std::is_same_v<std::remove_cvref_t<Arguments>, argument_list> && ...);

/// What all kernel types share, apart from the check of their arguments.
class kernel_handle {
public:
    kernel_handle(const kernel_handle&) = default;
    kernel_handle& operator=(const kernel_handle&) = default;

    /// False for a default-constructed kernel, which can only be assigned to.
    explicit operator bool() const { return state_ != nullptr; }

    /// The group size of a launch over `items`; zeros if the driver chooses. Each `__local` argument counts
    /// as `per_item` unless they are all given. Only an independent kernel's can change later, by tuning.
    template <class... Local>
    extent local_size(const launch_range& items, const Local&... local_arguments) const {
        static_assert(((argument_traits<Local>::kind == argument_kind::local ||
                        argument_traits<Local>::kind == argument_kind::per_item) &&
                       ...),
                      "clsafe: local_size takes a range, and then only the __local arguments");
        argument packed[sizeof...(Local) + 1];  // The spare entry keeps the array from being empty.
        [[maybe_unused]] argument* next = packed;
        ((next = pack(next, local_arguments)), ...);
        return core::local_size(state(items.where), items, {packed, sizeof...(Local)});
    }

    /// Describes the latest launch through this handle or any made from it.
    launch_report report(call_site where = call_site::here()) const { return core::report_of(state(where)); }

    /// The report that a launch with these arguments would have: its group, and which accesses are proved.
    /// Nothing is built or run.
    template <class... Arguments>
    requires(!is_list<Arguments...>) launch_report
        preview(const launch_range& items, Arguments&&... arguments)
    const {
        static_assert((!argument_traits<std::remove_reference_t<Arguments>>::is_handle && ...),
                      "clsafe: preview takes clsafe's own buffers and images; adopt the handle first");
        argument packed[(argument_traits<std::remove_reference_t<Arguments>>::width + ... + 1)];
        argument* next = packed;
        ((next = pack(next, arguments)), ...);
        return core::preview(state(items.where), queue_, control_.get(), items, {packed, next});
    }
    launch_report preview(const launch_range& items, const argument_list& arguments) const {
        const std::span<const argument> packed = previewed_arguments(arguments, items.where);
        return core::preview(state(items.where), queue_, control_.get(), items, packed);
    }

    /// The kernel as written, not retained. Null for an empty kernel.
    cl_kernel native() const { return state_ ? core::native_kernel(*state_) : nullptr; }

protected:
    kernel_handle() = default;
    kernel_handle(queue_ptr queue, core::kernel_ptr state)
        : queue_{std::move(queue)}, state_{std::move(state)} {}
    CLSAFE_OUT_OF_LINE kernel_handle(const program& built, std::string_view name,
                                     const declared_signature* declared, call_site where)
        : queue_{queue_of(built)},
          state_{core::make_kernel(queue_, state_of(built, where), name, declared, where)} {}
    // What each kernel of a source needs is out of line, so that using one more costs little compile time.
    CLSAFE_OUT_OF_LINE kernel_handle(const queue& queue, const source& code, const build_options* options,
                                     const char* name, const declared_signature* declared, call_site where)
        : queue_{state_of(queue)},
          state_{core::make_kernel(queue_, code, options != nullptr ? options->flags() : std::string_view{},
                                   options != nullptr ? options->defines() : std::string_view{}, name,
                                   declared, where)} {}
    CLSAFE_OUT_OF_LINE ~kernel_handle() = default;

    template <class... Arguments>
    CLSAFE_OUT_OF_LINE void launch(const launch_range& items, Arguments&... arguments) const {
        argument packed[(argument_traits<Arguments>::width + ... + 1)];
        argument* next = packed;
        ((next = pack(next, arguments)), ...);
        constexpr launcher start = launcher_for<Arguments...>();
        start(state(items.where), queue_, control_.get(), items, {packed, next});
    }

    void launch_with(const launch_range& items, const argument_list& arguments) const {
        launch_list(state(items.where), queue_, control_.get(), items, arguments);
    }

private:
    template <class>
    friend class kernel_copies;
    template <class>
    friend class kernel_calls;

    kernel_state& state(call_site where) const {
        if (!state_) refuse_empty(where);
        return *state_;
    }

    [[noreturn]] CLSAFE_OUT_OF_LINE static void refuse_empty(call_site where) {
        throw error{"a kernel", where, {"is empty; assign it one that was made from a program or a source"}};
    }

    queue_ptr queue_;
    core::kernel_ptr state_;
    std::shared_ptr<const launch_control> control_;
};

/// The members that return a kernel's own type. It is empty and trivial, so it adds no code to a kernel.
template <class Kernel>
class kernel_copies {
public:
    /// The same kernel, launched with these options in place of any earlier ones.
    [[nodiscard]] Kernel with(const launch_options& options) const {
        Kernel copy = static_cast<const Kernel&>(*this);
        copy.control_ = std::make_shared<const launch_control>(control_of(options));
        return copy;
    }

    /// The same kernel, launched on another queue of its context.
    [[nodiscard]] Kernel on(const queue& queue) const {
        Kernel copy = static_cast<const Kernel&>(*this);
        copy.queue_ = state_of(queue);
        return copy;
    }

    /// Launches as a call does, and returns an event that is done when the launch is.
    template <class... Arguments>
    [[nodiscard]] event enqueue(const launch_range& items, Arguments&&... arguments) const {
        const Kernel& self = static_cast<const Kernel&>(*this);
        self(items, arguments...);
        return event{core::mark(self.queue_, items.where)};
    }
};

}  // namespace detail

/// A kernel together with its arguments, as `bind` makes it. It keeps its buffers alive.
///
///     auto step = diffuse.bind(grid, 0.1f);
///     for (int i = 0; i < 100; ++i) step(grid.size());
class bound_kernel : public detail::kernel_handle, public detail::kernel_copies<bound_kernel> {
public:
    bound_kernel() = default;
    bound_kernel(const detail::kernel_handle& kernel, argument_list arguments)
        : kernel_handle{kernel}, arguments_{std::move(arguments)} {}

    void operator()(const launch_range& items) const { launch_with(items, arguments_); }
    launch_report preview(const launch_range& items) const {
        return kernel_handle::preview(items, arguments_);
    }

    /// Replaces the argument at `position`, counted from 0. The next launch checks it.
    template <class Argument>
    bound_kernel& set(std::size_t position, Argument&& value, call_site where = call_site::here()) {
        arguments_.set(position, value, where);
        return *this;
    }

private:
    argument_list arguments_;
};

namespace detail {

/// Launching and binding. `Kernel::check<Arguments...>()` finds the first mistake that shows at compile time.
template <class Kernel>
class kernel_calls : public kernel_copies<Kernel> {
public:
    template <class... Arguments>
    requires(!is_list<Arguments...>) void operator()(const launch_range& items,
                                                     Arguments&&... arguments) const {
        constexpr finding found = Kernel::template check<std::remove_reference_t<Arguments>...>();
        if constexpr (CLSAFE_REPORT(found) != 0 && found.what == mistake::none)
            self().launch(items, arguments...);
    }
    void operator()(const launch_range& items, const argument_list& arguments) const {
        self().launch_with(items, arguments);
    }

    /// The kernel with these arguments, which are checked as in a launch.
    template <class... Arguments>
    requires(!is_list<Arguments...>) bound_kernel bind(Arguments&&... arguments)
    const {
        constexpr finding found = Kernel::template check<std::remove_reference_t<Arguments>...>();
        argument_list list;
        if constexpr (CLSAFE_REPORT(found) != 0 && found.what == mistake::none) (list.add(arguments), ...);
        return {self(), std::move(list)};
    }
    bound_kernel bind(argument_list arguments) const { return {self(), std::move(arguments)}; }

private:
    const kernel_handle& self() const { return static_cast<const Kernel&>(*this); }
};

}  // namespace detail

/// A declared signature: arguments are checked against it at compile time, and it against the source at
/// construction.
///
///     kernel<float, in<float>, inout<float>> saxpy{program{q, load("saxpy.cl")}, "saxpy"};
///     saxpy(y.size(), 2.0f, x, y);
template <class... Params>
class kernel : public detail::kernel_handle, public detail::kernel_calls<kernel<Params...>> {
    using declared = detail::declared_list<Params...>;
    static constexpr detail::finding signature_mistake = declared::check_alone();
    static_assert(CLSAFE_REPORT(signature_mistake) != 0);

public:
    kernel() = default;
    kernel(const program& built, std::string_view name, call_site where = call_site::here())
        : kernel_handle{built, name, &detail::signature_of<Params...>::value, where} {}

    /// Shares an existing kernel, given as a raw handle or an object of CLHPP or Boost.Compute. Its program
    /// is read as by `program::adopt`.
    template <class Native>
    static kernel adopt(const queue& queue, const Native& native, call_site where = call_site::here()) {
        return kernel{state_of(queue),
                      detail::core::adopt_kernel(state_of(queue), detail::native_of(native),
                                                 &detail::signature_of<Params...>::value, where)};
    }

private:
    friend detail::kernel_calls<kernel>;

    template <class... Arguments>
    static constexpr detail::finding check() {
        return declared::template check_call<Arguments...>(std::index_sequence_for<Arguments...>{});
    }

    kernel(detail::queue_ptr queue, detail::core::kernel_ptr state)
        : kernel_handle{std::move(queue), std::move(state)} {}
};

/// A kernel of a source that is known at compile time. Without `Params`, the signature is read from the
/// source.
///
///     constexpr source scale_cl = "kernel void scale(global float* x) { x[get_global_id(0)] *= 2; }";
///     kernel_from<scale_cl, "scale"> scale{q};
///     scale(x.size(), x);
template <const source& Source, fixed_string Name, class... Params>
class kernel_from : public detail::kernel_handle,
                    public detail::kernel_calls<kernel_from<Source, Name, Params...>> {
    using declared = detail::declared_list<Params...>;
    static constexpr bool reads_signature = sizeof...(Params) == 0;
    static constexpr detail::finding signature_mistake =
        reads_signature
            ? detail::finding{}
            : declared::check_against(detail::outline_of<Source>, detail::kernel_in<Source, Name>);
    static_assert(CLSAFE_REPORT(signature_mistake) != 0);
    static constexpr const detail::declared_signature* signature =
        reads_signature ? nullptr : &detail::signature_of<Params...>::value;

public:
    kernel_from() = default;
    explicit kernel_from(const queue& queue, call_site where = call_site::here())
        : kernel_handle{queue, Source, nullptr, Name.text, signature, where} {
        // Only a constructor without options can be sure that the kernel is missing, because an option could
        // define the name.
        if constexpr (detail::kernel_in<Source, Name>.verdict == detail::lookup::missing)
            static_assert(
                sizeof(detail::mistake_in<detail::kernels_in_source<detail::kernel_names_in<Source>()>,
                                          detail::mistake::no_such_kernel>) != 0);
    }
    kernel_from(const queue& queue, const build_options& options, call_site where = call_site::here())
        : kernel_handle{queue, Source, &options, Name.text, signature, where} {}

private:
    friend detail::kernel_calls<kernel_from>;

    template <class... Arguments>
    static constexpr detail::finding check() {
        if constexpr (reads_signature)
            return detail::check_launch(detail::outline_of<Source>, detail::kernel_in<Source, Name>,
                                        {detail::shape_of<Arguments>...});
        else
            return declared::named(
                declared::template check_call<Arguments...>(std::index_sequence_for<Arguments...>{}),
                detail::kernel_in<Source, Name>);
    }
};

/// A kernel with no signature in its type: its arguments are checked against the source at the launch.
///
///     any_kernel saxpy{program{q, load("saxpy.cl")}, "saxpy"};
///     saxpy(y.size(), 2.0f, x, y);
class any_kernel : public detail::kernel_handle, public detail::kernel_calls<any_kernel> {
public:
    any_kernel() = default;
    any_kernel(const program& built, std::string_view name, call_site where = call_site::here())
        : kernel_handle{built, name, nullptr, where} {}

    /// Shares an existing kernel, as `kernel::adopt` does.
    template <class Native>
    static any_kernel adopt(const queue& queue, const Native& native, call_site where = call_site::here()) {
        return any_kernel{state_of(queue), detail::core::adopt_kernel(
                                               state_of(queue), detail::native_of(native), nullptr, where)};
    }

private:
    friend detail::kernel_calls<any_kernel>;

    template <class... Arguments>
    static constexpr detail::finding check() {
        return detail::check_crossing({detail::shape_of<Arguments>...});
    }

    any_kernel(detail::queue_ptr queue, detail::core::kernel_ptr state)
        : kernel_handle{std::move(queue), std::move(state)} {}
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
