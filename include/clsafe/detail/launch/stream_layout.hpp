// How the `chunked` arguments of a launch divide into rows, and whether they can be streamed at all.
//
// A row is the least that a piece can have: one step of the range's outermost dimension, or one group's worth
// of steps. Each chunked argument has an equal share of its elements for each row.
#pragma once

#include "run.hpp"

namespace clsafe::detail {

/// Bytes of a host array.
struct host_window {
    std::uint64_t first = 0;
    std::size_t bytes = 0;
};

class stream_layout {
public:
    stream_layout(const bound_launch& launch, const kernel_history& history)
        : launch_{launch}, arguments_{launch.call.arguments}, outer_{launch.call.items.dimensions() - 1} {
        require_streamable();
        launch_outlook outlook;
        outlook.checked = true;
        decision_ = decide_launch(launch, history, request_of(launch), outlook);
        const extent& local = decision_.group.local;
        if (local[0] == 0) refuse("it has no stated group size");
        const range& items = launch.call.items;
        row_items_ = decision_.kind == kernel_kind::independent ? 1 : local[outer_];
        if (items.size()[outer_] % row_items_ != 0) refuse("its groups do not divide its range");
        rows_ = items.size()[outer_] / row_items_;
        items_ = decision_.group.free ? items : items.local(local[0], local[1], local[2]);
        for (std::size_t i = 0; i < arguments_.size(); ++i)
            if (is_chunked(i)) require_equal_shares(i);
    }

    /// How the launch would run if it were not streamed.
    const launch_decision& decision() const { return decision_; }
    /// The whole range, with the group size that every device must use.
    const range& items() const { return items_; }
    std::uint64_t rows() const { return rows_; }

    box items_of(const piece& rows) const {
        box part{{}, items_.size()};
        part.first[outer_] = static_cast<std::size_t>(rows.first * row_items_);
        part.size[outer_] = static_cast<std::size_t>(rows.rows * row_items_);
        return part;
    }

    bool is_chunked(std::size_t index) const { return arguments_[index].kind == argument_kind::chunked; }

    bool is_output(std::size_t index) const {
        const parameter_info& target = launch_.kernel.parameters[index];
        if (!target.used || !target.may_be_written(arguments_[index])) return false;
        return (target.declared == nullptr || target.declared->output) && target.may_write;
    }

    char* host(std::size_t index) const {
        return static_cast<char*>(const_cast<void*>(data_of(index).elements));
    }
    std::uint64_t host_bytes(std::size_t index) const {
        return arguments_[index].number * arguments_[index].type->size;
    }
    std::uint64_t row_bytes(std::size_t index) const { return host_bytes(index) / rows_; }

    /// On each side. A halo counts shares of single work-items, or of single rows of them.
    std::uint64_t halo_bytes(std::size_t index) const {
        const argument& given = arguments_[index];
        const std::uint64_t share =
            divide_up(given.number, launch_.call.items.size()[outer_]) * given.type->size;
        return std::min(saturating_product(data_of(index).halo, share), host_bytes(index));
    }

    /// What a piece needs of an argument on the device: its own rows and their halo.
    host_window window_of(std::size_t index, const piece& rows) const {
        const std::uint64_t own = rows.first * row_bytes(index);
        const std::uint64_t first = own - std::min(own, halo_bytes(index));
        const std::uint64_t end =
            std::min(own + rows.rows * row_bytes(index) + halo_bytes(index), host_bytes(index));
        return {first, static_cast<std::size_t>(end - first)};
    }

    [[noreturn]] void refuse(std::string_view reason) const {
        throw limit_error{
            launch_.kernel.subject(), launch_.call.where, {"cannot take chunked data, because ", reason}};
    }

private:
    const chunked_data& data_of(std::size_t index) const {
        return *static_cast<const chunked_data*>(arguments_[index].data);
    }

    const std::string& name(std::size_t index) const { return launch_.kernel.parameters[index].name; }

    void require_streamable() const {
        if (launch_.kernel.is_sealed()) refuse(launch_.kernel.sealed_because);
        if (launch_.call.items.is_whole()) refuse("its range is .whole()");
        if (launch_.call.items.first()[outer_] != 0)
            refuse("its range has an offset; pass that part of the host data instead");
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!is_chunked(i)) continue;
            if (!is_checkable(i))
                refuse(join({"not every use of '", name(i), "' can be checked against its piece"}));
            if (data_of(i).halo != 0 && is_output(i))
                refuse(join({"'", name(i), "' has a halo and the kernel writes it"}));
            for (std::size_t output = 0; output < arguments_.size(); ++output)
                if (output != i && is_chunked(output) && is_output(output) && conflicts(i, output))
                    refuse(join({"'", name(i), "' overlaps the output '", name(output), "'"}));
        }
    }

    bool is_checkable(std::size_t index) const {
        const kernel_summary& summary = *launch_.kernel.code->summary;
        return std::ranges::none_of(summary.accesses, [&](const memory_access& access) {
            return access.uncheckable_because != nullptr &&
                   access.targets.contains(summary.parameters[index].object);
        });
    }

    /// An array may be an output and an input at once, if each piece reads only the rows that it writes.
    bool conflicts(std::size_t index, std::size_t output) const {
        const bool overlap = std::less{}(host(index), host(output) + host_bytes(output)) &&
                             std::less{}(host(output), host(index) + host_bytes(index));
        const bool in_place = host(index) == host(output) && host_bytes(index) == host_bytes(output) &&
                              data_of(index).halo == 0 && !is_output(index);
        return overlap && !in_place;
    }

    void require_equal_shares(std::size_t index) const {
        const std::uint64_t elements = arguments_[index].number;
        if (elements != 0 && elements % rows_ == 0) return;
        const char* const rows = row_items_ > 1 ? " groups" : outer_ > 0 ? " rows" : " work-items";
        throw size_error{launch_.kernel.subject(),
                         launch_.call.where,
                         {"is passed ", elements, " chunked elements for '", name(index),
                          "', which do not share out equally among its ", rows_, rows}};
    }

    const bound_launch& launch_;
    std::span<const argument> arguments_;
    std::size_t outer_;
    launch_decision decision_;
    range items_{0};
    std::uint64_t rows_ = 1, row_items_ = 1;
};

}  // namespace clsafe::detail
