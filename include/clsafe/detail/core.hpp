// Every entry point of the core, which has no templates. The public headers are a typed shell over these.
//
// With CLSAFE_SEPARATE_COMPILATION the definitions are left to core.cpp.
#pragma once

#include "plain_types.hpp"

#ifdef CLSAFE_SEPARATE_COMPILATION
#define CLSAFE_API
#else
#define CLSAFE_API inline
#endif

namespace clsafe::detail::core {

using event_ptr = std::shared_ptr<event_state>;
using program_ptr = std::shared_ptr<program_state>;
using kernel_ptr = std::shared_ptr<kernel_state>;

CLSAFE_API std::vector<device_info> list_devices(call_site where);
CLSAFE_API device_info describe(cl_device_id id, call_site where);

/// With a null `device`, the settings choose one.
CLSAFE_API queue_ptr open_queue(cl_context context, cl_device_id device, const settings& wanted,
                                call_site where);
CLSAFE_API queue_ptr adopt_queue(cl_command_queue native, const settings& wanted, call_site where);
CLSAFE_API queue_ptr another_queue(const queue_state& queue, call_site where);
CLSAFE_API const device_info& device_of(const queue_state& queue);
CLSAFE_API cl_command_queue native_queue(const queue_state& queue);
CLSAFE_API cl_context native_context(const queue_state& queue);
CLSAFE_API void finish(queue_state& queue, call_site where);
/// Whether checked launches have been enqueued since the fault log was last seen to be clean.
CLSAFE_API bool has_unread_checks(const queue_state& queue);
/// Throws a fault if a read of the log that an earlier call started has found one. Only then does it wait.
CLSAFE_API void poll_faults(queue_state& queue, call_site where = {});
CLSAFE_API void flush(queue_state& queue, call_site where);
CLSAFE_API memory_report memory_of(const queue_state& queue);
CLSAFE_API void release_pool(queue_state& queue);
CLSAFE_API std::vector<kernel_profile> profile_of(queue_state& queue, call_site where);
CLSAFE_API void repeat(queue_state& queue, std::size_t rounds, const std::function<void(std::size_t)>& body,
                       const launch_control& control, call_site where);

CLSAFE_API event_ptr mark(const queue_ptr& queue, call_site where);
CLSAFE_API event_ptr adopt_event(const queue_ptr& queue, cl_event native, call_site where);
CLSAFE_API cl_event native_event(const event_state& event);
CLSAFE_API bool is_done(event_state& event, bool wait, call_site where);
CLSAFE_API void wait_on_device(queue_state& queue, event_state& event, call_site where);

CLSAFE_API memory_span allocate(const queue_ptr& queue, std::uint64_t count, std::size_t element, bool zeroed,
                                call_site where);
/// Without a `count`, takes all the elements.
CLSAFE_API memory_span adopt_buffer(const queue_ptr& queue, cl_mem native, std::optional<std::size_t> count,
                                    std::size_t element, call_site where);
/// A buffer over storage that `make` allocates; it is dropped when the buffer is no longer in use.
CLSAFE_API memory_span allocate_over(const queue_ptr& queue, std::uint64_t count, std::size_t element,
                                     const std::function<std::shared_ptr<void>(std::size_t)>& make,
                                     call_site where);
CLSAFE_API std::shared_ptr<void> allocate_pinned(const queue_ptr& queue, std::uint64_t count,
                                                 std::size_t element, call_site where);
CLSAFE_API cl_mem native_memory(const memory_span& view, call_site where);
CLSAFE_API memory_span on_queue(const memory_span& view, const queue_ptr& queue, call_site where);
CLSAFE_API void write(const memory_span& to, const void* host, call_site where);
CLSAFE_API void read(const memory_span& from, void* host, call_site where);
/// Readies the pages of fresh host memory that a large read is about to fill.
CLSAFE_API void prepare_host(const memory_span& from, void* host);
/// The queue keeps `owner` until the transfer has ended.
CLSAFE_API event_ptr transfer_async(const memory_span& view, void* host, bool to_device,
                                    std::shared_ptr<void> owner, call_site where);
/// `shape` is that of a buffer's elements; an image has its own.
CLSAFE_API void transfer_box(const memory_span& view, std::size_t element, const range& part,
                             const extent& shape, const host_rows& host, bool to_device, call_site where);
CLSAFE_API void fill(const memory_span& view, const void* value, std::size_t size, call_site where);
CLSAFE_API void copy(const memory_span& to, const memory_span& from, call_site where);
CLSAFE_API std::shared_ptr<void> map(const memory_span& view, bool writable, call_site where);

/// The last dimension of an array's range is its layers.
CLSAFE_API memory_span allocate_image(const queue_ptr& queue, const image_type& type, const range& size,
                                      cl_image_format format, std::size_t pixel, call_site where);
CLSAFE_API memory_span adopt_image(const queue_ptr& queue, cl_mem native, const image_type& type,
                                   std::size_t pixel, call_site where);
CLSAFE_API extent size_of_image(const memory_span& image);
CLSAFE_API std::shared_ptr<sampler_state> make_sampler(const queue_ptr& queue, bool normalized,
                                                       cl_addressing_mode addressing, cl_filter_mode filter,
                                                       call_site where);

CLSAFE_API loaded_file load_file(const std::string& utf8_path, call_site where);
/// With `is_file`, the name of `code` is a path, beside which includes are looked for.
CLSAFE_API program_ptr build(queue_state& queue, const source& code, bool is_file, std::string_view options,
                             std::string_view defines, call_site where);
/// The same, but only compiled, for `link`.
CLSAFE_API program_ptr build_object(queue_state& queue, const source& code, bool is_file,
                                    std::string_view options, std::string_view defines, call_site where);
CLSAFE_API program_ptr link(queue_state& queue, std::span<const program_state* const> objects,
                            std::string_view options, call_site where);
CLSAFE_API program_ptr build_binary(queue_state& queue, std::span<const unsigned char> binary,
                                    call_site where);
/// Takes over one reference to `native`.
CLSAFE_API program_ptr build_native(queue_state& queue, cl_program native, const char* options,
                                    call_site where);
CLSAFE_API program_ptr adopt_program(queue_state& queue, cl_program native, call_site where);
CLSAFE_API cl_program native_program(const program_state& program);
CLSAFE_API std::vector<std::string> kernel_names(const program_state& program);
CLSAFE_API std::vector<unsigned char> binary_of(const program_state& program, call_site where);

CLSAFE_API kernel_ptr make_kernel(const queue_ptr& queue, const program_ptr& program, std::string_view name,
                                  const declared_signature* declared, call_site where);
CLSAFE_API kernel_ptr make_kernel(const queue_ptr& queue, const source& code, std::string_view options,
                                  std::string_view defines, const char* name,
                                  const declared_signature* declared, call_site where);
CLSAFE_API kernel_ptr adopt_kernel(const queue_ptr& queue, cl_kernel native,
                                   const declared_signature* declared, call_site where);
CLSAFE_API cl_kernel native_kernel(kernel_state& kernel);
CLSAFE_API kernel_facts facts_of(const kernel_state& kernel);
CLSAFE_API void launch(kernel_state& kernel, const queue_ptr& queue, const launch_control* control,
                       const launch_range& items, std::span<const argument> arguments);
/// Takes over a launch that has `chunked` arguments, once they are bound.
CLSAFE_API void launch_in_pieces(kernel_state& kernel, const launch_call& call);
CLSAFE_API extent local_size(kernel_state& kernel, const launch_range& items,
                             std::span<const argument> local_arguments);
CLSAFE_API launch_report report_of(kernel_state& kernel);
/// The report that such a launch would have. Nothing is built or enqueued.
CLSAFE_API launch_report preview(kernel_state& kernel, const queue_ptr& queue, const launch_control* control,
                                 const launch_range& items, std::span<const argument> arguments);

}  // namespace clsafe::detail::core

#ifndef CLSAFE_SEPARATE_COMPILATION
#include "core.ipp"
#endif
