// A kernel's arguments, collected at run time.
//
// Each argument is packed into the core's plain form when it is added. A packed argument only points to its
// value, so the list keeps a copy of that value beside it.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/shell/static_check.hpp"

namespace clsafe {

/// Takes whatever a launch takes, and is then passed in place of all the arguments. It copies values and
/// shares buffers and images, so it may outlive them; `chunked` still refers to its host data. The arguments
/// are checked against the kernel at the launch.
///
///     clsafe::argument_list arguments;
///     arguments.add(2.0f);
///     for (auto& plane : planes) arguments.add(plane);
///     blend(size, arguments);
class argument_list {
public:
    template <class Argument>
    argument_list& add(Argument&& value) {
        insert(size(), 0, value);
        return *this;
    }

    /// Replaces the argument at `position`, counted from 0. `steps` takes two positions.
    template <class Argument>
    argument_list& set(std::size_t position, Argument&& value, call_site where = call_site::here()) {
        constexpr std::size_t width = detail::argument_traits<std::remove_reference_t<Argument>>::width;
        if (position >= size() || width > size() - position)
            throw size_error{
                "an argument list", where, {"has ", size(), " arguments, and no position ", position}};
        if (is_second_step(position) || is_second_step(position + width))
            throw size_error{"an argument list",
                             where,
                             {"has steps at position ", position, ", which only steps can replace"}};
        insert(position, width, value);
        return *this;
    }

    std::size_t size() const { return packed_.size(); }

    friend void launch_list(detail::kernel_state& kernel, const detail::queue_ptr& queue,
                            const detail::launch_control* control, const launch_range& items,
                            const argument_list& list) {
        const detail::launcher start = list.launcher_ != nullptr ? list.launcher_ : detail::core::launch;
        start(kernel, queue, control, items, list.packed_);
    }

    friend std::span<const detail::argument> previewed_arguments(const argument_list& list, call_site where) {
        if (list.launcher_ != nullptr)
            throw error{
                "a preview", where, {"takes clsafe's own buffers and images; adopt the handle first"}};
        return list.packed_;
    }

private:
    bool is_second_step(std::size_t position) const {
        return position < size() && packed_[position].kind == detail::argument_kind::step_end;
    }

    /// Puts `value` at `position`, over `replaced` earlier entries or else at the end.
    template <class Argument>
    void insert(std::size_t position, std::size_t replaced, Argument& value) {
        using traits = detail::argument_traits<Argument>;
        constexpr detail::finding found = detail::check_crossing({detail::shape_of<Argument>});
        if constexpr (CLSAFE_REPORT(found) != 0 && found.what == detail::mistake::none) {
            detail::argument packed[traits::width];
            std::shared_ptr<const void> copy;
            if constexpr (traits::in_memory && !traits::is_handle) {
                detail::pack(packed, value);
                copy = std::make_shared<detail::memory_span>(span_of(value));
                packed[0].data = copy.get();
            } else {
                const auto own = std::make_shared<std::remove_const_t<Argument>>(value);
                detail::pack(packed, *own);
                copy = own;
            }
            if constexpr (traits::is_handle) launcher_ = traits::form::launch;
            owners_.resize(size() + traits::width - replaced);
            packed_.resize(owners_.size());
            owners_[position] = std::move(copy);
            for (std::size_t i = 0; i < traits::width; ++i) packed_[position + i] = packed[i];
        }
    }

    std::vector<detail::argument> packed_;
    std::vector<std::shared_ptr<const void>> owners_;  ///< What each entry of `packed_` points to.
    detail::launcher launcher_ = nullptr;              ///< Set if some entry is a raw handle.
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
