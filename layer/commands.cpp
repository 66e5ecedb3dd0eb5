// Every command but a launch. Each goes to the driver as it is, inside a `queue_call`. A transfer that does
// not lie within its buffer or image is reported, and gets the error that OpenCL specifies, since not every
// driver checks.
#include <tuple>

#include "hooks.hpp"

namespace clsafe::layer {
namespace {

using detail::bytes_text;
using detail::saturating_product;
using detail::saturating_sum;

/// False, after a report, if the bytes are not all in the buffer.
bool fits_buffer(cl_mem buffer, std::uint64_t offset, std::uint64_t bytes, const char* what,
                 const caller& from) {
    const std::shared_ptr<memory_record> record = memories.find(buffer);
    if (!record || saturating_sum(offset, bytes) <= record->bytes) return true;
    report(size_error{what,
                      from.site(),
                      {"covers ", bytes_text(bytes), " from byte ", offset, ", but the buffer has ",
                       bytes_text(record->bytes), "; it was made at ", record->where.text()}});
    return false;
}

/// The same for a box of a buffer. A pitch of zero stands for no padding.
bool fits_box(cl_mem buffer, const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch,
              const char* what, const caller& from) {
    if (origin == nullptr || region == nullptr || region[0] == 0 || region[1] == 0 || region[2] == 0)
        return true;
    const std::uint64_t row = row_pitch != 0 ? row_pitch : region[0];
    const std::uint64_t slice = slice_pitch != 0 ? slice_pitch : saturating_product(row, region[1]);
    const auto byte_at = [&](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
        return saturating_sum(x, saturating_sum(saturating_product(y, row), saturating_product(z, slice)));
    };
    return fits_buffer(buffer, byte_at(origin[0], origin[1], origin[2]),
                       byte_at(region[0], region[1] - 1, region[2] - 1), what, from);
}

bool fits_image(cl_mem image, const size_t* origin, const size_t* region, const char* what,
                const caller& from) {
    const std::shared_ptr<memory_record> record = memories.find(image);
    if (!record || origin == nullptr || region == nullptr || record->pixels[0] == 0) return true;
    const extent first{origin[0], origin[1], origin[2]}, size{region[0], region[1], region[2]};
    for (std::size_t d = 0; d < 3; ++d) {
        // The coordinate after the image's own may choose a level of a mipmap.
        if (record->pixels[d] == 0 || saturating_sum(first[d], size[d]) <= record->pixels[d]) continue;
        report(
            size_error{what,
                       from.site(),
                       {"covers ", detail::extent_text(size, 2), " pixels from ",
                        detail::extent_text(first, 2), ", but the image has ",
                        detail::extent_text(record->pixels, 1), "; it was made at ", record->where.text()}});
        return false;
    }
    return true;
}

/// The name of a call, as a template argument.
template <std::size_t Size>
struct call_name {
    constexpr call_name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
    char text[Size];
};

/// How a command names its memory, by the positions of its arguments after the queue.
enum class layout : std::uint8_t {
    unchecked,
    bytes,         ///< buffer, blocking, offset, size
    mapped_bytes,  ///< buffer, blocking, flags, offset, size
    filled_bytes,  ///< buffer, pattern, pattern size, offset, size
    copied_bytes,  ///< source, target, source offset, target offset, size
    box,           ///< buffer, blocking, origin, host origin, region, row pitch, slice pitch
    copied_box,    ///< source, target, two origins, region, two pitches for each
    pixels,        ///< image, blocking or colour, origin, region
    mapped_pixels  ///< image, blocking, flags, origin, region
};

template <layout Layout, class Tuple>
bool fits_memory(const Tuple& a, const char* what, const caller& from) {
    using std::get;
    if constexpr (Layout == layout::bytes) {
        return fits_buffer(get<0>(a), get<2>(a), get<3>(a), what, from);
    } else if constexpr (Layout == layout::mapped_bytes || Layout == layout::filled_bytes) {
        return fits_buffer(get<0>(a), get<3>(a), get<4>(a), what, from);
    } else if constexpr (Layout == layout::copied_bytes) {
        return fits_buffer(get<0>(a), get<2>(a), get<4>(a), what, from) &&
               fits_buffer(get<1>(a), get<3>(a), get<4>(a), what, from);
    } else if constexpr (Layout == layout::box) {
        return fits_box(get<0>(a), get<2>(a), get<4>(a), get<5>(a), get<6>(a), what, from);
    } else if constexpr (Layout == layout::copied_box) {
        return fits_box(get<0>(a), get<2>(a), get<4>(a), get<5>(a), get<6>(a), what, from) &&
               fits_box(get<1>(a), get<3>(a), get<4>(a), get<7>(a), get<8>(a), what, from);
    } else if constexpr (Layout == layout::pixels) {
        return fits_image(get<0>(a), get<2>(a), get<3>(a), what, from);
    } else if constexpr (Layout == layout::mapped_pixels) {
        return fits_image(get<0>(a), get<3>(a), get<4>(a), what, from);
    } else {
        return true;
    }
}

/// A command that can block has a memory object and then its `cl_bool`, or only that for shared virtual
/// memory.
template <bool CanBlock, class Tuple>
bool is_blocking(const Tuple& arguments) {
    if constexpr (!CanBlock)
        return false;
    else if constexpr (std::is_same_v<std::tuple_element_t<0, Tuple>, cl_mem>)
        return std::get<1>(arguments) != CL_FALSE;
    else
        return std::get<0>(arguments) != CL_FALSE;
}

template <auto Slot, call_name Name, layout Layout, bool CanBlock, class... Arguments>
cl_int CL_API_CALL enqueue_command(cl_command_queue queue, Arguments... arguments) {
    const caller from;
    const std::tuple<Arguments...> all{arguments...};
    if (!fits_memory<Layout>(all, Name.text, from)) return CL_INVALID_VALUE;
    queue_call call{queue, Name.text, from, is_blocking<CanBlock>(all)};
    return call.end((next.*Slot)(queue, arguments...));
}

/// A mapping returns its pointer, and its last argument takes the status. A strict run does not fail one that
/// is made.
template <auto Slot, call_name Name, layout Layout, class... Arguments>
void* CL_API_CALL enqueue_mapping(cl_command_queue queue, Arguments... arguments) {
    const caller from;
    std::tuple<Arguments...> all{arguments...};
    cl_int status = CL_INVALID_VALUE;
    cl_int* const wanted = std::exchange(std::get<sizeof...(Arguments) - 1>(all), &status);
    void* mapped = nullptr;
    if (fits_memory<Layout>(all, Name.text, from)) {
        queue_call call{queue, Name.text, from, is_blocking<true>(all)};
        mapped = std::apply([&](auto... passed) { return (next.*Slot)(queue, passed...); }, all);
        call.end(status);
    }
    if (wanted != nullptr) *wanted = status;
    return mapped;
}

/// It runs the program's own code, which may wait for anything.
template <class... Arguments>
cl_int CL_API_CALL enqueue_native_kernel(cl_command_queue queue, Arguments... arguments) {
    expect_hidden_waits();
    settle_all_queues();
    return next.clEnqueueNativeKernel(queue, arguments...);
}

/// So does this one, if it is given a function.
template <class Function, class... Arguments>
cl_int CL_API_CALL enqueue_svm_free(cl_command_queue queue, cl_uint count, void** pointers, Function function,
                                    Arguments... arguments) {
    const caller from;
    if (function != nullptr) {
        expect_hidden_waits();
        settle_all_queues();
    }
    queue_call call{queue, "clEnqueueSVMFree", from, false};
    return call.end(next.clEnqueueSVMFree(queue, count, pointers, function, arguments...));
}

}  // namespace

void hook_commands(cl_icd_dispatch& table) {
#define CLSAFE_COMMAND(name, its_layout, can_block) \
    table.name = enqueue_command<&cl_icd_dispatch::name, #name, layout::its_layout, can_block>
    CLSAFE_COMMAND(clEnqueueReadBuffer, bytes, true);
    CLSAFE_COMMAND(clEnqueueWriteBuffer, bytes, true);
    CLSAFE_COMMAND(clEnqueueReadBufferRect, box, true);
    CLSAFE_COMMAND(clEnqueueWriteBufferRect, box, true);
    CLSAFE_COMMAND(clEnqueueReadImage, pixels, true);
    CLSAFE_COMMAND(clEnqueueWriteImage, pixels, true);
    CLSAFE_COMMAND(clEnqueueSVMMemcpy, unchecked, true);
    CLSAFE_COMMAND(clEnqueueSVMMap, unchecked, true);
    CLSAFE_COMMAND(clEnqueueFillBuffer, filled_bytes, false);
    CLSAFE_COMMAND(clEnqueueFillImage, pixels, false);
    CLSAFE_COMMAND(clEnqueueCopyBuffer, copied_bytes, false);
    CLSAFE_COMMAND(clEnqueueCopyBufferRect, copied_box, false);
    CLSAFE_COMMAND(clEnqueueCopyImage, unchecked, false);
    CLSAFE_COMMAND(clEnqueueCopyImageToBuffer, unchecked, false);
    CLSAFE_COMMAND(clEnqueueCopyBufferToImage, unchecked, false);
    CLSAFE_COMMAND(clEnqueueUnmapMemObject, unchecked, false);
    CLSAFE_COMMAND(clEnqueueMigrateMemObjects, unchecked, false);
    CLSAFE_COMMAND(clEnqueueMarkerWithWaitList, unchecked, false);
    CLSAFE_COMMAND(clEnqueueBarrierWithWaitList, unchecked, false);
    CLSAFE_COMMAND(clEnqueueWaitForEvents, unchecked, false);
    CLSAFE_COMMAND(clEnqueueSVMMemFill, unchecked, false);
    CLSAFE_COMMAND(clEnqueueSVMUnmap, unchecked, false);
    CLSAFE_COMMAND(clEnqueueSVMMigrateMem, unchecked, false);
    CLSAFE_COMMAND(clEnqueueMarker, unchecked, false);
    CLSAFE_COMMAND(clEnqueueBarrier, unchecked, false);
    CLSAFE_COMMAND(clEnqueueAcquireGLObjects, unchecked, false);
    CLSAFE_COMMAND(clEnqueueReleaseGLObjects, unchecked, false);
    CLSAFE_COMMAND(clEnqueueAcquireEGLObjectsKHR, unchecked, false);
    CLSAFE_COMMAND(clEnqueueReleaseEGLObjectsKHR, unchecked, false);
#undef CLSAFE_COMMAND
    table.clEnqueueMapBuffer =
        enqueue_mapping<&cl_icd_dispatch::clEnqueueMapBuffer, "clEnqueueMapBuffer", layout::mapped_bytes>;
    table.clEnqueueMapImage =
        enqueue_mapping<&cl_icd_dispatch::clEnqueueMapImage, "clEnqueueMapImage", layout::mapped_pixels>;
    table.clEnqueueSVMFree = enqueue_svm_free;
    table.clEnqueueNativeKernel = enqueue_native_kernel;
}

}  // namespace clsafe::layer
