// The workers of a streamed launch, and the memory that their pieces pass through.
//
// A worker is a copy of the kernel with a queue of its own. A GPU gets three, so that the upload, the kernel
// and the download of different pieces overlap. The copies are kept for the kernel's next streamed launch.
#pragma once

#include "make_kernel.hpp"
#include "stream_layout.hpp"

namespace clsafe::detail {

struct stream_worker {
    kernel_state* kernel;
    std::size_t device;
    std::vector<argument> arguments;
    std::vector<memory_span> memory{};  ///< For each argument: room for a piece, or a copy on another device.
    std::vector<std::vector<char>> results{};  ///< For each argument: a piece, until all of it is here.

    bool is_lost() const { return kernel->home->context->health->is_lost(); }
};

class stream_workers {
public:
    std::vector<queue_ptr> devices;
    std::vector<stream_worker> all;

    /// `notes` gets the devices that are left out.
    stream_workers(kernel_state& kernel, const launch_call& call, const stream_layout& layout,
                   std::vector<std::string>& notes)
        : devices{call.queue}, kernel_{kernel}, call_{call}, layout_{layout} {
        if (call.control != nullptr)
            devices.insert(devices.end(), call.control->also_on.begin(), call.control->also_on.end());
        if (devices.size() > 1) require_copyable_arguments();
        stream_kernels& kept = kernel.streams;
        if (std::exchange(kept.made_for, call.queue).lock() != call.queue) kept.kernels.clear();
        bool has_unsafe_driver = false;
        for (std::size_t d = 0; d < devices.size(); ++d) {
            const device_info& device = devices[d]->device();
            if (devices[d]->context->health->is_lost())
                notes.push_back(device.name + " was left out, because it was lost earlier");
            else if (!device.quirks.is_thread_safe && std::exchange(has_unsafe_driver, true))
                notes.push_back(device.name + " was left out, because its driver cannot run on two threads");
            else
                add_workers(d);
        }
        std::erase_if(kept.kernels, [&](const auto& copy) { return !is_in_use(*copy); });
    }

    /// Tells the dealer how large each device's pieces may be, and makes room for them.
    void share_out(piece_dealer& dealer) {
        for (std::size_t d = 0; d < devices.size(); ++d) {
            const device_info& device = devices[d]->device();
            const std::uint64_t rows = layout_.rows();
            const std::uint64_t most = most_rows(d);
            const std::uint64_t busy =
                device.limits.compute_units * (device.type == device_type::gpu ? 2048 : 16);
            const std::uint64_t first = std::min(busy / (volume(call_.items.size()) / rows), rows / 32);
            const auto workers = std::ranges::count(all, d, &stream_worker::device);
            dealer.add_device(std::clamp<std::uint64_t>(first, 1, most), most,
                              static_cast<std::size_t>(workers));
            most_rows_.push_back(most);
        }
        for (std::size_t i = 0; i < all.size(); ++i) allocate(i);
    }

private:
    const bound_argument& slot(std::size_t index) const { return kernel_.arguments.slots[index]; }
    bool writes_buffer(std::size_t index) const {
        return slot(index).memory != nullptr && layout_.is_output(index);
    }

    void require_copyable_arguments() const {
        for (std::size_t i = 0; i < call_.arguments.size(); ++i) {
            const parameter_info& target = kernel_.definition.parameters[i];
            if (writes_buffer(i) || is_image(target.kind()) || target.kind() == binding::sampler)
                layout_.refuse(
                    join({"on several devices each argument is a value, a chunked range or a buffer "
                          "that is only read, and '",
                          target.name, "' is not"}));
        }
    }

    bool is_in_use(const kernel_state& copy) const {
        return std::ranges::any_of(all, [&](const stream_worker& worker) { return worker.kernel == &copy; });
    }

    void add_workers(std::size_t device) {
        // Two queues must not write one buffer at once.
        bool overlaps = devices[device]->device().type == device_type::gpu;
        for (std::size_t i = 0; i < call_.arguments.size(); ++i) overlaps &= !writes_buffer(i);
        for (int added = 0; added < (overlaps ? 3 : 1); ++added)
            all.push_back(
                {&idle_copy(*devices[device]), device, {call_.arguments.begin(), call_.arguments.end()}});
    }

    kernel_state& idle_copy(const queue_state& device) {
        std::vector<std::shared_ptr<kernel_state>>& kept = kernel_.streams.kernels;
        for (const std::shared_ptr<kernel_state>& copy : kept)
            if (copy->home->context == device.context && !is_in_use(*copy)) return *copy;
        const kernel_definition& definition = kernel_.definition;
        const auto queue =
            std::make_shared<queue_state>(device.context, nullptr, device.options, call_.where);
        queue->own->is_stream_worker = true;
        std::shared_ptr<program_state> program = definition.program;
        if (device.context == call_.queue->context)
            queue->profile = call_.queue->profile;
        else
            program = program_builder::build(*queue, *program->recipe, call_.where);
        kept.push_back(
            kernel_maker::from_program(queue, program, definition.name, definition.declared, call_.where));
        return *kept.back();
    }

    /// The bytes that each worker may use on a device.
    std::uint64_t room_on(std::size_t device) const {
        const std::shared_ptr<context_state>& context = devices[device]->context;
        const memory_report memory = report_memory(*context);
        std::uint64_t taken = memory.live_bytes;
        for (const bound_argument& buffer : kernel_.arguments.slots)
            if (buffer.memory != nullptr && device > 0) taken += buffer.bytes;
        const auto is_here = [&](const stream_worker& worker) {
            return worker.kernel->home->context == context;
        };
        const auto workers = static_cast<std::uint64_t>(std::ranges::count_if(all, is_here));
        return (memory.device_bytes - std::min(taken, memory.device_bytes)) /
               std::max<std::uint64_t>(workers, 1);
    }

    std::uint64_t most_rows(std::size_t device) const {
        std::uint64_t row_bytes = 0, halo_bytes = 0;  // Of all arguments together.
        std::uint64_t widest_row = 1, widest_halo = 0;
        for (std::size_t i = 0; i < call_.arguments.size(); ++i) {
            if (!layout_.is_chunked(i)) continue;
            row_bytes += layout_.row_bytes(i);
            halo_bytes += 2 * layout_.halo_bytes(i);
            widest_row = std::max(widest_row, layout_.row_bytes(i));
            widest_halo = std::max(widest_halo, 2 * layout_.halo_bytes(i));
        }
        const auto rows_within = [](std::uint64_t room, std::uint64_t fixed, std::uint64_t each) {
            return (room - std::min(room, fixed)) / std::max<std::uint64_t>(each, 1);
        };
        const std::uint64_t fit =
            std::min(rows_within(room_on(device), halo_bytes, row_bytes),
                     rows_within(allocator::limit(*devices[device]), widest_halo, widest_row));
        if (fit == 0)
            layout_.refuse(join({"its least piece needs ", bytes_text(row_bytes + halo_bytes),
                                 ", which does not fit on ", devices[device]->device().name}));
        constexpr std::uint64_t largest_transfer = std::uint64_t{64} << 20;
        const std::uint64_t most =
            std::min({fit / 2, largest_transfer / widest_row, divide_up(layout_.rows(), 4)});
        return std::max<std::uint64_t>(most, 1);
    }

    void allocate(std::size_t index) {
        stream_worker& worker = all[index];
        const queue_ptr& queue = worker.kernel->home;
        const bool follows_sibling = index > 0 && all[index - 1].device == worker.device;
        worker.memory.resize(call_.arguments.size());
        worker.results.resize(call_.arguments.size());
        for (std::size_t i = 0; i < call_.arguments.size(); ++i) {
            if (layout_.is_chunked(i)) {
                const std::uint64_t piece =
                    most_rows_[worker.device] * layout_.row_bytes(i) + 2 * layout_.halo_bytes(i);
                const std::uint64_t bytes = std::min(piece, layout_.host_bytes(i));
                worker.memory[i] = new_span(queue, "a piece of chunked data", bytes, 1, call_.where);
            } else if (slot(i).memory != nullptr && queue->context != call_.queue->context) {
                worker.memory[i] = follows_sibling ? all[index - 1].memory[i] : copy_to(queue, i);
                worker.arguments[i].data = &worker.memory[i];
            }
        }
    }

    memory_span copy_to(const queue_ptr& queue, std::size_t index) const {
        const memory_span& original = *static_cast<const memory_span*>(call_.arguments[index].data);
        memory_span copy =
            new_span(queue, "a buffer's copy on another device", original.bytes, 1, call_.where);
        copy_elements(copy, original, call_.where);
        return copy;
    }

    kernel_state& kernel_;
    const launch_call& call_;
    const stream_layout& layout_;
    std::vector<std::uint64_t> most_rows_;  ///< For each device.
};

}  // namespace clsafe::detail
