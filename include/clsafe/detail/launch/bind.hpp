// Binds a launch's arguments to the parameters, and notes what its bounds and its time depend on.
// Once a kernel has been launched, nothing here allocates.
#pragma once

#include <cmath>

#include "check_contracts.hpp"
#include "numbers.hpp"
#include "type_check.hpp"

namespace clsafe::detail {

/// Writes a vector anew, in place.
template <class Value>
struct refill {
    std::vector<Value>& values;
    bool& changed;
    std::size_t size = 0;

    void add(Value value) {
        if (size == values.size()) [[unlikely]]
            values.resize(size + 1), changed = true;
        changed |= std::exchange(values[size++], value) != value;
    }
    void finish() {
        if (size != values.size()) [[unlikely]]
            values.resize(size), changed = true;
    }
};

class binder {
public:
    explicit binder(launch_job& job) : job_{job}, k_{job.k} {}

    void bind(std::span<const argument> arguments) {
        if (arguments.size() != k_.slots.size()) refuse_count(k_, arguments.size(), "passed", job_.where);
        bool warm = job_.route != nullptr;
        if (warm && k_.plan->request.items == job_.items)
            skip_to(k_.range_described);
        else
            describe_range(), k_.range_described = described(), job_.route = nullptr;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const argument& a = arguments[i];
            parameter_slot& s = k_.slots[i];
            if (!s.has_accepted || s.accepted.kind != a.kind || s.accepted.type != a.type ||
                s.accepted.is_const != a.is_const)
                check_argument(k_, i, a, job_.where), warm = false, job_.route = nullptr;
            if (warm && is_bound(s, a)) {
                job_.shifted |= s.shift != 0;
                skip_to(s.described);
                continue;
            }
            s.memory = nullptr;
            bind_one(i, s, a);
            s.described = described();
        }
        fields_.finish(), counts_.finish(), reals_.finish();
        if (k_.has_images) check_images();
        if (k_.has_contracts) check_contracts(job_);
    }

    /// Adds a `__local` argument to what the group's size is solved against.
    static void add_local(group_request& request, const argument& a) {
        const std::uint64_t bytes =
            saturating_product(a.kind == argument_kind::local ? a.number : 1, a.type->size);
        std::uint64_t& sum = a.kind == argument_kind::local ? request.local_fixed : request.local_per_item;
        sum = saturating_sum(sum, bytes);
        request.has_fixed_local_argument |= a.kind == argument_kind::local;
    }

private:
    description_size described() const { return {fields_.size, counts_.size, reals_.size}; }
    void skip_to(const description_size& d) {
        fields_.size = d.fields, counts_.size = d.counts, reals_.size = d.reals;
    }

    /// Whether the slot holds this very argument, which is of the type that it accepted last.
    static bool is_bound(const parameter_slot& s, const argument& a) {
        if (a.kind == argument_kind::number)
            return a.type->builtin.element == scalar::f32
                       ? s.size == 4 && std::memcmp(&s.value, a.data, 4) == 0
                       : is_integer(a.type->builtin.element) && a.number == s.measure;
        if (a.kind != argument_kind::buffer) return false;
        // No two allocations have the same version.
        const memory_span& m = *static_cast<const memory_span*>(a.data);
        return m.memory && m.memory->version.load(std::memory_order_relaxed) == s.version &&
               m.bytes == s.bytes && static_cast<std::int64_t>(m.offset) == s.shift &&
               m.memory->maps.load(std::memory_order_relaxed) == 0 &&
               !m.memory->exposed.load(std::memory_order_relaxed);
    }

    void describe_range() {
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
            fields_.add(r.size()[d]);
            fields_.add(r.first()[d]);
        }
        const extent& local = r.stated_local();
        fields_.add(mix(mix(mix(r.dimensions(), local[0]), local[1]), local[2]));
        counts_.add(static_cast<double>(items));
        // A loop's length may come from a size or an id as well as from an argument.
        for (std::size_t d = 0; d < 3 && k_.has_loops; ++d)
            note_count(static_cast<double>(r.size()[d] + r.first()[d]));
        if (k_.kind != kernel_kind::independent) note_count(static_cast<double>(volume(local)));
    }

    void note_count(double value) {
        if (k_.has_loops) counts_.add(value < 0 ? value : std::max(value, 1.0));
    }

    void note_scalar(const void* bytes, scalar type) {
        if (is_integer(type)) {
            const std::size_t size = size_of(type);
            fields_.add(size == 4   ? load<std::uint32_t>(bytes)
                        : size == 8 ? load<std::uint64_t>(bytes)
                        : size == 2 ? load<std::uint16_t>(bytes)
                                    : load<std::uint8_t>(bytes));
            if (k_.has_loops) note_count(value_at(bytes, type));
        } else if (k_.has_loops) {
            const double size = std::fabs(value_at(bytes, type));
            reals_.add(size < 1e300 ? size : 1e300);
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
                add_local(job_.request, a);
                if (a.number != s.measure) job_.route = nullptr;
                s.data = nullptr;
                s.per_item = a.kind == argument_kind::per_item ? a.type->size : 0;
                s.measure = a.number;
                s.bytes = saturating_product(a.number, a.type->size);
                return fields_.add(s.bytes);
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
                fields_.add(UINT64_MAX);
                return fields_.add(0);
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

    void bind_step(std::size_t index, parameter_slot& s, const argument& a) {
        bind_number(s, a);
        fields_.add(a.number);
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
            argument last = first.accepted;
            bind_number(first, (last.number = a.number - 1, last));
            bind_number(first, (last.number = static_cast<std::uint64_t>(job_.first_step), last));
        }
        job_.steps = a.number - static_cast<std::uint64_t>(job_.first_step);
        counts_.add(static_cast<double>(job_.steps));
    }

    void bind_bytes(parameter_slot& s, const argument& a) {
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
        if (m.memory->context != job_.q().context || m.memory->maps.load(std::memory_order_relaxed) != 0) {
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
        s.shift = static_cast<std::int64_t>(m.offset), s.start = 0, s.bytes = m.bytes, s.measure = a.number;
        job_.shifted |= m.offset != 0;
        fields_.add(m.bytes);
        // Integers may be indices. Those that other code can write may be new at any launch.
        const bool may_index = a.kind == argument_kind::buffer && !is_floating(a.type->builtin.element) &&
                               s.used && (k_.code == nullptr || k_.code->may_steer(index));
        fields_.add(!may_index ? 0 : m.memory->exposed ? unique_number() : mix(s.version, m.offset));
    }

    void check_images() const {
        for (std::size_t i = 0; i < k_.slots.size(); ++i) {
            const parameter_slot& s = k_.slots[i];
            if (!is_image(s.kind())) continue;
            const char holds = channel_type_of(s.memory->format).read_as,
                       wants = s.image_function == 'h' ? 'f' : s.image_function;
            if (wants != 0 && holds != wants)
                refuse_argument(
                    k_, i, job_.where,
                    join({"the kernel uses it through the '",
                          wants == 'u'   ? "ui"
                          : wants == 'i' ? "i"
                                         : "f",
                          "' image functions, which do not work on ", format_text(s.memory->format),
                          wants == 'f' ? "; make the image with clsafe::normalized" : ""}));
            for (const parameter_slot& other : k_.slots)
                if (&other != &s && other.memory == s.memory && !other.from_source.read_only)
                    refuse_argument(
                        k_, i, job_.where,
                        join({"the same image is also the output '", other.name, "'; use a second image"}));
        }
    }

    launch_job& job_;
    kernel_state& k_;
    refill<std::uint64_t> fields_{k_.fields, k_.fields_changed};
    refill<double> counts_{k_.scale.counts, k_.scale_changed}, reals_{k_.scale.reals, k_.scale_changed};
};

}  // namespace clsafe::detail
