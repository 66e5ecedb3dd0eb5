// Moves a box of an image, or of a buffer that holds rows, to or from the host.
//
// On the host the box is in row order. Its rows may be padded, as those of a larger picture are, and the
// padding is neither read nor written.
#pragma once

#include "transfers.hpp"

namespace clsafe::detail {

/// The host's side of a box. Pitches are in bytes, and are 0 if there is no padding.
struct host_box {
    void* data;
    std::size_t row_pitch = 0;
    std::size_t plane_pitch = 0;
};

/// Transfers a box of `bytes` bytes. Staging may cut it into layers: its planes, or its rows if it has only
/// one plane. `enqueue(first, size, host, blocking, event)` enqueues a smaller box.
template <class Enqueue>
void transfer_layers(const memory_span& view, const extent& first, const extent& size, const host_box& host,
                     std::size_t bytes, bool to_device, call_site where, Enqueue enqueue) {
    const std::size_t outer = size[2] > 1 ? 2 : 1;
    const std::size_t layer = bytes / size[outer];
    const auto enqueue_layers = [&](std::size_t at, std::size_t length, void* data, cl_bool blocking,
                                    cl_event* event) {
        extent from = first;
        extent part = size;
        from[outer] += at / layer;
        part[outer] = length / layer;
        return enqueue(from.data(), part.data(), data, blocking, event);
    };
    memory_command command{view, to_device ? "a write" : "a read", to_device, where};
    if (host.row_pitch != 0) command.forbid_staging();
    command.transfer(bytes == view.bytes, host.data, bytes, layer, enqueue_layers);
}

inline void transfer_pixels(const memory_span& view, std::size_t pixel, const range& part,
                            const host_box& host, bool to_device, call_site where) {
    cl_command_queue queue = view.queue->native();
    cl_mem image = view.memory->native();
    const auto enqueue = [&](const std::size_t* first, const std::size_t* size, void* data, cl_bool blocking,
                             cl_event* event) {
        if (to_device)
            return clEnqueueWriteImage(queue, image, blocking, first, size, host.row_pitch, host.plane_pitch,
                                       data, 0, nullptr, event);
        return clEnqueueReadImage(queue, image, blocking, first, size, host.row_pitch, host.plane_pitch, data,
                                  0, nullptr, event);
    };
    const std::size_t bytes = static_cast<std::size_t>(volume(part.size())) * pixel;
    transfer_layers(view, part.first(), part.size(), host, bytes, to_device, where, enqueue);
}

/// Transfers the box `part` of a buffer that holds `shape`.
inline void transfer_part(const memory_span& view, std::size_t element, const range& part,
                          const extent& shape, const host_box& host, bool to_device, call_site where) {
    const extent& first = part.first();
    const extent& size = part.size();
    const std::size_t row = shape[0] * element;
    const std::size_t plane = row * shape[1];
    const extent region{size[0] * element, size[1], size[2]};
    const memory_span covered = part_of(view, first[2] * plane + first[1] * row + first[0] * element,
                                        (size[2] - 1) * plane + (size[1] - 1) * row + region[0]);
    const auto bytes = static_cast<std::size_t>(volume(region));
    if (covered.bytes == bytes && host.row_pitch == 0)
        return transfer_now(covered, host.data, to_device, where);

    // NVIDIA wants every plane of a box whole within the buffer, so a view's offset is counted in rows.
    const std::size_t pitch = size[2] == 1 ? 0 : plane;
    const std::size_t start = covered.offset - first[2] * pitch;
    const extent corner{start % row, start / row, pitch == 0 ? 0 : first[2]};
    const extent host_corner{};
    cl_command_queue queue = view.queue->native();
    cl_mem buffer = view.memory->native();
    const auto enqueue = [&](const std::size_t* origin, const std::size_t* box, void* data, cl_bool blocking,
                             cl_event* event) {
        if (to_device)
            return clEnqueueWriteBufferRect(queue, buffer, blocking, origin, host_corner.data(), box, row,
                                            pitch, host.row_pitch, host.plane_pitch, data, 0, nullptr, event);
        return clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_corner.data(), box, row, pitch,
                                       host.row_pitch, host.plane_pitch, data, 0, nullptr, event);
    };
    transfer_layers(covered, corner, region, host, bytes, to_device, where, enqueue);
}

/// Checks that the host's elements hold a box of that size, and gives their pitches in bytes.
inline host_box checked_host_box(const host_rows& host, std::size_t element, const range& part,
                                 const char* what, call_site where) {
    const extent& size = part.size();
    const auto size_text = [&] { return extent_text(size, part.dimensions()); };
    if (!host.is_pitched) {
        if (volume(size) == host.count) return {host.data};
        throw size_error{what,
                         where,
                         {"has ", host.count, " elements on the host, but ", size_text(), " = ", volume(size),
                          " on the device"}};
    }
    const std::size_t rows = host.rows_per_plane != 0 ? host.rows_per_plane : size[1];
    if (host.row_pitch < size[0])
        throw size_error{what,
                         where,
                         {"of ", size_text(), " has rows that are longer than the row pitch of ",
                          host.row_pitch, " elements"}};
    if (rows < size[1])
        throw size_error{
            what, where, {"of ", size_text(), " has more rows than the ", rows, " in a plane on the host"}};
    if (part.empty()) return {host.data};
    const std::uint64_t rows_before_last = saturating_sum(saturating_product(size[2] - 1, rows), size[1] - 1);
    const std::uint64_t needed =
        saturating_sum(saturating_product(rows_before_last, host.row_pitch), size[0]);
    if (host.count < needed)
        throw size_error{
            what,
            where,
            {"has ", host.count, " elements on the host, but ", size_text(), " with a row pitch of ",
             host.row_pitch, " needs ", needed, ". A pitch counts elements, not bytes"}};
    if (needed == volume(size)) return {host.data};
    return {host.data, host.row_pitch * element, size[2] == 1 ? 0 : host.row_pitch * rows * element};
}

/// `shape` is that of a buffer's elements, or an image's own.
inline void transfer_checked_box(const memory_span& view, std::size_t element, const range& part,
                                 const extent& shape, const host_rows& host, bool to_device,
                                 call_site where) {
    const char* const what = to_device ? "a write" : "a read";
    const unsigned dimensions = part.dimensions();
    if (saturating_product(volume(shape), element) > view.bytes)
        throw size_error{what,
                         where,
                         {"takes the buffer as ", extent_text(shape, dimensions), ", but it has ",
                          view.bytes / element, " elements"}};
    for (std::size_t dimension = 0; dimension < 3 && !part.empty(); ++dimension) {
        const std::uint64_t end = saturating_sum(part.first()[dimension], part.size()[dimension]);
        if (end > shape[dimension])
            throw size_error{what,
                             where,
                             {"of ", extent_text(part.size(), dimensions), " elements from ",
                              extent_text(part.first(), dimensions), " does not lie within ",
                              extent_text(shape, dimensions)}};
    }
    const host_box box = checked_host_box(host, element, part, what, where);
    if (part.empty()) return;
    if (view.memory->is_image()) return transfer_pixels(view, element, part, box, to_device, where);
    transfer_part(view, element, part, shape, box, to_device, where);
}

}  // namespace clsafe::detail
