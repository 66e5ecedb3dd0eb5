// Binds a launch's arguments to the parameters, and notes what its bounds and its time depend on.
// Once a kernel has been launched, nothing here allocates.
#pragma once

#include "check_contracts.hpp"
#include "description.hpp"
#include "numbers.hpp"
#include "type_check.hpp"

namespace clsafe::detail {

/// Binds single arguments, from some point of the launch's description on.
class binder {
public:
    /// The driver's own work drives a launch's code and data out of the processor's nearest caches, so each
    /// line counts: after a fast launch only what differs from it is bound, by code that lies elsewhere.
    static void bind(launch_job& job, std::span<const argument> arguments) {
        if (job.route == nullptr || !bind_differences(job, arguments)) bind_all(job, arguments);
    }

private:
    explicit binder(launch_job& job, const description_size& from = {})
        : job_{job}, k_{job.k}, out_{job.k, from} {}

    /// False if more differs than values, sizes and offsets.
    static bool bind_differences(launch_job& job, std::span<const argument> arguments) {
        kernel_state& k = job.k;
        if (arguments.size() != k.slots.size()) return false;
        if (!same_form(job.items, k.plan->request.items)) return false;
        if (!same_items(job.items, k.plan->request.items)) rebind_items(job);
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const parameter_slot& s = k.slots[i];
            if (s.accepted != arguments[i]) return false;
            if (!is_bound(s, arguments[i])) rebind(job, i, arguments[i]);
            job.shifted |= s.shift != 0;
        }
        if (k.has_images && job.changed) check_images(job);
        if (k.contracted.meets(job.resized ? index_set::all() : job.changed)) check_contracts(job);
        return true;
    }

    CLSAFE_OUT_OF_LINE static void rebind_items(launch_job& job) {
        binder{job}.describe_items();
        job.resized = true;
    }

    CLSAFE_OUT_OF_LINE static void rebind(launch_job& job, std::size_t index, const argument& a) {
        parameter_slot& s = job.k.slots[index];
        job.changed.add(index);
        binder{job, s.described}.bind_one(index, s, a);
    }

    CLSAFE_OUT_OF_LINE static void bind_all(launch_job& job, std::span<const argument> arguments) {
        kernel_state& k = job.k;
        job.route = nullptr;
        if (arguments.size() != k.slots.size()) refuse_count(k, arguments.size(), "passed", job.where);
        binder b{job};
        b.describe_items();
        b.describe_form();
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            parameter_slot& s = k.slots[i];
            if (!s.has_accepted || s.accepted != arguments[i]) check_argument(k, i, arguments[i], job.where);
            s.described = b.out_.size();
            s.memory = nullptr;
            b.bind_one(i, s, arguments[i]);
        }
        b.out_.finish();
        if (k.has_images) check_images(job);
        if (k.contracted) check_contracts(job);
    }

    /// Whether the slot holds this very argument, which is of the type that it accepted last.
    static bool is_bound(const parameter_slot& s, const argument& a) {
        if (a.kind == argument_kind::number) {
            const scalar type = a.type->builtin.element;
            return is_integer(type) ? a.number == s.measure
                   : type == scalar::f64
                       ? load<std::uint64_t>(a.data) == s.value
                       : type == scalar::f32 && s.size == 4 && std::memcmp(&s.value, a.data, 4) == 0;
        }
        if (a.kind == argument_kind::local || a.kind == argument_kind::per_item) return a.number == s.measure;
        if (s.memory == nullptr) return a.kind == argument_kind::null;
        // No two allocations have the same version, and one that is not exposed is its own root.
        const memory_span& m = *static_cast<const memory_span*>(a.data);
        return m.memory && m.memory->version.load(std::memory_order_relaxed) == s.version &&
               m.bytes == s.bytes && static_cast<std::int64_t>(m.offset) == s.shift &&
               m.memory->mapped_count.load(std::memory_order_relaxed) == 0 &&
               !m.memory->exposed.load(std::memory_order_relaxed);
    }

    void describe_items() {
        const range& r = job_.items;
        const unsigned id_bits = job_.q().device().limits.address_bits < 64 ? 32 : 62;
        const std::uint64_t items = volume(r.size());
        for (std::size_t d = 0; d < 3; ++d) {
            if (saturating_sum(r.size()[d], r.first()[d]) >> id_bits != 0 || items >> 62 != 0)
                throw limit_error{
                    k_.subject(),
                    job_.where,
                    {"is launched over ", extent_text(r.size(), r.dimensions()), " work-items from ",
                     extent_text(r.first(), r.dimensions()), ", more than the device's size_t can number"}};
            out_.add_field(r.size()[d]), out_.add_field(r.first()[d]);
        }
        out_.add_count(static_cast<double>(items));
        // A loop's length may come from a size or an id as well as from an argument.
        for (std::size_t d = 0; d < 3 && k_.has_loops; ++d)
            note_count(static_cast<double>(r.size()[d] + r.first()[d]));
    }

    void describe_form() {
        const extent& local = job_.items.stated_local();
        out_.add_field(mix(mix(mix(job_.items.dimensions(), local[0]), local[1]), local[2]));
        if (k_.kind != kernel_kind::independent) note_count(static_cast<double>(volume(local)));
    }

    void note_count(double value) {
        if (k_.has_loops) out_.add_count(value < 0 ? value : std::max(value, 1.0));
    }

    void note_scalar(const void* bytes, scalar type) {
        if (is_integer(type)) {
            const std::size_t size = size_of(type);
            out_.add_field(size == 4   ? load<std::uint32_t>(bytes)
                           : size == 8 ? load<std::uint64_t>(bytes)
                           : size == 2 ? load<std::uint16_t>(bytes)
                                       : load<std::uint8_t>(bytes));
            if (k_.has_loops) note_count(value_at(bytes, type));
        } else if (k_.has_loops) {
            const double size = std::fabs(value_at(bytes, type));
            out_.add_real(size < 1e300 ? size : 1e300);
        }
    }

    void bind_one(std::size_t index, parameter_slot& s, const argument& a) {
        switch (a.kind) {
            case argument_kind::number:
                bind_number(s, a);
                return note_scalar(&s.value, s.number_type.element);
            case argument_kind::step_begin:
            case argument_kind::step_end:
                return bind_step(index, s, a);
            case argument_kind::bytes:
                return bind_bytes(s, a);
            case argument_kind::local:
            case argument_kind::per_item:
                job_.route = nullptr;
                s.data = nullptr;
                s.per_item = a.kind == argument_kind::per_item ? a.type->size : 0;
                s.measure = a.number;
                s.bytes = saturating_product(a.number, a.type->size);
                return out_.add_field(s.bytes);
            case argument_kind::sampler: {
                const auto& sampler = *static_cast<const sampler_state*>(a.data);
                if (sampler.queue->context != job_.q().context)
                    refuse_argument(k_, index, job_.where, "the sampler is of another context");
                return store(s, sampler.native);
            }
            case argument_kind::chunked:
                job_.streamed = true;
                [[fallthrough]];
            case argument_kind::null:
                store(s, cl_mem{});
                s.shift = s.start = 0, s.bytes = 0, s.measure = a.number;
                out_.add_field(UINT64_MAX);
                return out_.add_field(0);
            default:
                return bind_memory(index, s, a);
        }
    }

    void bind_number(parameter_slot& s, const argument& a) {
        const scalar from = a.type->builtin.element;
        if (is_floating(from)) {
            if (from == scalar::f16) return store(s, load<std::uint16_t>(a.data));
            return s.number_type.element == scalar::f32 ? store(s, load<float>(a.data))
                                                        : store(s, value_at(a.data, from));
        }
        s.measure = a.number;
        if (from == s.number_type.element && size_of(from) == 4)
            return store(s, static_cast<std::uint32_t>(a.number));
        const bool negative = is_signed(from) && static_cast<std::int64_t>(a.number) < 0;
        const bool any_byte = a.type->any_sign && a.type->size == 1 && size_of(s.number_type.element) == 1;
        if (!store_integer(s, a.number, negative) && !any_byte)
            throw size_error{k_.subject(),
                             job_.where,
                             {"is passed ", negative ? "-" : "", negative ? 0 - a.number : a.number, " for '",
                              s.name, "', which is ", s.number_type.name(), " and cannot hold it exactly"}};
    }

    CLSAFE_OUT_OF_LINE void bind_step(std::size_t index, parameter_slot& s, const argument& a) {
        bind_number(s, a);
        out_.add_field(a.number);
        const auto value = static_cast<std::int64_t>(a.number);
        if (a.kind == argument_kind::step_begin) {
            job_.step_slot = index, job_.first_step = value;
            return;
        }
        if (value < job_.first_step)
            throw size_error{
                k_.subject(),
                job_.where,
                {"is passed steps from ", job_.first_step, " to ", value, ", a negative number of them"}};
        // The first parameter also takes the border of every interval.
        parameter_slot& first = k_.slots[index - 1];
        if (value > job_.first_step) {
            argument last = a;
            bind_number(first, (last.number = a.number - 1, last));
            bind_number(first, (last.number = static_cast<std::uint64_t>(job_.first_step), last));
        }
        job_.steps = a.number - static_cast<std::uint64_t>(job_.first_step);
        out_.add_count(static_cast<double>(job_.steps));
    }

    CLSAFE_OUT_OF_LINE void bind_bytes(parameter_slot& s, const argument& a) {
        s.data = a.data;
        s.size = a.type->size;
        const auto* const bytes = static_cast<const char*>(a.data);
        const auto lane = [&](std::uint64_t at, scalar type) { note_scalar(bytes + at, type); };
        if (const builtin_type type = a.type->builtin ? a.type->builtin : s.from_source.type)
            return for_each_lane(0, type, lane);
        for (const device_member& m : s.layout.members)
            for_each_lane(m.offset, m.type ? m.type : builtin_type{m.size < 4 ? scalar::u8 : scalar::u32},
                          lane);
        for (std::size_t at = 0; s.layout.members.empty() && at + 4 <= s.size; at += 4) lane(at, scalar::u32);
    }

    void bind_memory(std::size_t index, parameter_slot& s, const argument& a) {
        const memory_span& m = *static_cast<const memory_span*>(a.data);
        if (!m.memory)
            throw size_error{
                k_.subject(),
                job_.where,
                {"is passed an object that was moved from or never allocated for '", s.name, "'"}};
        if (m.memory->context != job_.q().context || m.memory->is_mapped()) {
            require_context(*m.memory, job_.q(), k_.subject(), job_.where);
            require_unmapped(*m.memory, k_.subject(), job_.where, s.may_be_written(a));
        }
        if (s.written && (m.memory->flags & CL_MEM_READ_ONLY) != 0)
            refuse_argument(k_, index, job_.where,
                            "the kernel writes it, and the buffer was made with CL_MEM_READ_ONLY");
        store(s, m.memory->native());
        s.identity = m.memory->memory.id;
        s.memory = m.memory.get(), s.version = m.memory->version;
        if ((s.shift == 0) != (m.offset == 0) || s.kind() == binding::constant) job_.route = nullptr;
        job_.displaced |= s.shift != static_cast<std::int64_t>(m.offset);
        s.shift = static_cast<std::int64_t>(m.offset), s.start = 0, s.bytes = m.bytes, s.measure = a.number;
        job_.shifted |= m.offset != 0;
        out_.add_field(m.bytes);
        // Integers may be indices. Those that other code can write may be new at any launch.
        const bool may_index =
            a.kind == argument_kind::buffer && !is_floating(a.type->builtin.element) && s.may_steer;
        out_.add_field(!may_index ? 0 : m.memory->exposed ? unique_number() : mix(s.version, m.offset));
    }

    CLSAFE_OUT_OF_LINE static void check_images(const launch_job& job) {
        const kernel_state& k = job.k;
        for (std::size_t i = 0; i < k.slots.size(); ++i) {
            const parameter_slot& s = k.slots[i];
            if (!is_image(s.kind())) continue;
            const char holds = channel_type_of(s.memory->format).read_as,
                       wants = s.image_function == 'h' ? 'f' : s.image_function;
            if (wants != 0 && holds != wants)
                refuse_argument(
                    k, i, job.where,
                    join({"the kernel uses it through the '",
                          wants == 'u'   ? "ui"
                          : wants == 'i' ? "i"
                                         : "f",
                          "' image functions, which do not work on ", format_text(s.memory->format),
                          wants == 'f' ? "; make the image with clsafe::normalized" : ""}));
            for (const parameter_slot& other : k.slots)
                if (&other != &s && other.memory == s.memory && !other.from_source.read_only)
                    refuse_argument(
                        k, i, job.where,
                        join({"the same image is also the output '", other.name, "'; use a second image"}));
        }
    }

    launch_job& job_;
    kernel_state& k_;
    launch_description out_;
};

}  // namespace clsafe::detail
