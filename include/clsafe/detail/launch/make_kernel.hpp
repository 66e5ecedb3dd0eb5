// Creates a kernel: reads its parameters from the source or the driver, asks the driver for its limits, and
// checks a declared signature.
#pragma once

#include "../analysis/index/strides.hpp"
#include "../driver/adopted_programs.hpp"
#include "kernel_state.hpp"
#include "measure_types.hpp"

namespace clsafe::detail {

class kernel_maker {
public:
    static std::shared_ptr<kernel_state> from_program(const queue_ptr& queue,
                                                      const std::shared_ptr<program_state>& program,
                                                      std::string_view name,
                                                      const declared_signature* declared, call_site where) {
        queue->context->health->require_alive("a kernel", where);
        if (std::find(program->names.begin(), program->names.end(), name) == program->names.end()) {
            std::string names;
            for (const std::string& other : program->names) list_item(names, other);
            throw signature_error{
                join({"kernel '", name, "'"}),
                where,
                {"is not in the program, which has ", names.empty() ? "no kernels" : names}};
        }
        kernel_maker maker{queue, program, name, declared, where};
        return maker.finish(maker.create(program->native.get()), false);
    }

    static std::shared_ptr<kernel_state> adopt(const queue_ptr& queue, cl_kernel native,
                                               const declared_signature* declared, call_site where) {
        require_adoptable(*queue, native, clGetKernelInfo, CL_KERNEL_CONTEXT, "an adopted kernel", where);
        const std::shared_ptr<program_state> program = adopt_built_program(
            *queue, query<cl_program>(where, clGetKernelInfo, native, cl_uint{CL_KERNEL_PROGRAM}), where);
        kernel_maker maker{queue, program, name_in_source(*program, native, where), declared, where};
        require(clRetainKernel(native), "adopting a kernel", where);
        return maker.finish(queue->context->own(native), true);
    }

private:
    kernel_maker(const queue_ptr& queue, const std::shared_ptr<program_state>& program, std::string_view name,
                 const declared_signature* declared, call_site where)
        : queue_{queue}, where_{where} {
        kernel_.program = program;
        kernel_.name = queue->context->lasting_name(name);
        kernel_.declared = declared;
    }

    handle<cl_kernel> create(cl_program program) const {
        cl_int status = CL_SUCCESS;
        cl_kernel native = clCreateKernel(program, kernel_.name, &status);
        // PoCL prefixes the name of a kernel that is also that of a built-in.
        if (status == CL_INVALID_KERNEL_NAME)
            native = clCreateKernel(program, join({"_cl_", kernel_.name}).c_str(), &status);
        require(status, "creating a kernel", where_);
        return queue_->context->own(native);
    }

    std::shared_ptr<kernel_state> finish(handle<cl_kernel> native, bool adopted) {
        const std::size_t count =
            query<cl_uint>(where_, clGetKernelInfo, native.get(), cl_uint{CL_KERNEL_NUM_ARGS});
        variant_set variants{std::move(native), count, queue_->device(), where_};
        compiled_kernel& original = variants.original();
        original.shared = adopted;

        kernel_.parameters.resize(count);
        const kernel_code* const code = kernel_.program->code_of(kernel_.name);
        if (code != nullptr && code->summary->parameters.size() == count)
            read_source(*code);
        else
            ask_driver(original.native.get());
        for (std::size_t i = 0; i < count; ++i) {
            parameter_info& target = kernel_.parameters[i];
            target.name = target.from_source.name;
            if (target.name.empty()) target.name = join({"parameter ", i + 1});
        }
        kernel_.traits.own_local_bytes = own_local_bytes(original);

        if (kernel_.declared != nullptr) check_signature();
        for (const parameter_info& target : kernel_.parameters) kernel_.has_images |= is_image(target.kind());

        const launch_limits limits = limits_of(original);
        return std::make_shared<kernel_state>(queue_, std::move(kernel_), limits, std::move(variants));
    }

    launch_limits limits_of(const compiled_kernel& original) const {
        const device_info& device = queue_->device();
        launch_limits limits;
        group_limits& group = limits.group;
        group.kernel = original.group_limit;
        group.device = device.limits.group;
        group.item = device.limits.items;
        group.required =
            group_info<extent>(original.native.get(), device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, where_);
        group.compute_units = device.limits.compute_units;
        group.local_memory = device.limits.local_memory;
        group.cpu = device.type != device_type::gpu && device.type != device_type::accelerator;
        group.has_loops = kernel_.traits.has_loops;
        group.walks_columns = !kernel_.is_sealed() && walks_columns(kernel_.code->model);
        group.stack_items = items_on_stack(device.quirks.group_stack_bytes, kernel_.traits.private_bytes);
        group.largest_required = device.quirks.largest_required_group;
        group.non_uniform =
            device.quirks.has_non_uniform_groups && allows_non_uniform_groups(build_options());
        limits.constants = {device.limits.constant_memory, device.limits.constant_arguments};
        limits.most_groups = device.quirks.most_groups;
        limits.fuel.loop_cap = device.quirks.silent_loop_cap;
        const unsigned long forced =
            std::strtoul(environment("CLSAFE_TEST_FUEL").value_or("").c_str(), nullptr, 10);
        limits.fuel.forced = static_cast<std::uint32_t>(std::min<unsigned long>(forced, most_fuel));
        return limits;
    }

    std::string build_options() const {
        if (kernel_.program->source) return kernel_.program->driver_options;
        return query_text(where_, clGetProgramBuildInfo, kernel_.program->native.get(), queue_->device().id,
                          cl_uint{CL_PROGRAM_BUILD_OPTIONS});
    }

    /// OpenCL C 1.x, which is the default, needs groups that divide the range.
    static bool allows_non_uniform_groups(const std::string& options) {
        return contains(options, "-cl-std=") && !contains(options, "-cl-std=CL1.") &&
               !contains(options, "-cl-uniform-work-group-size");
    }

    /// Some drivers count the arguments that have been set, so for an adopted kernel a new one is asked.
    std::uint64_t own_local_bytes(const compiled_kernel& original) const {
        const handle<cl_kernel> unused =
            original.shared ? create(kernel_.program->native.get()) : handle<cl_kernel>{};
        cl_kernel native = unused ? unused.get() : original.native.get();
        const auto bytes = group_info<cl_ulong>(native, queue_->device(), CL_KERNEL_LOCAL_MEM_SIZE, where_);
        const bool no_array = kernel_.code != nullptr && !kernel_.code->summary->has(uses::local_array);
        return no_array && bytes <= 8 ? 0 : bytes;
    }

    void read_source(const kernel_code& code) {
        kernel_.code = &code;
        const kernel_summary& summary = *code.summary;
        bool doubles = summary.has(uses::double_type);
        for (std::size_t i = 0; i < summary.parameters.size(); ++i) {
            read_parameter(summary, summary.parameters[i], kernel_.parameters[i]);
            doubles |= summary.parameters[i].declared.type.element == scalar::f64;
        }
        const device_info& device = queue_->device();
        if (doubles && !device.limits.has_double) refuse_double(kernel_.subject(), device, "double", where_);

        kernel_.sealed_because = summary.sealed_because;
        kernel_traits& traits = kernel_.traits;
        traits.kind = summary.kind;
        traits.has_loops = summary.has(uses::loop | uses::unknown);
        traits.may_spin = std::ranges::any_of(summary.loops, [](const kernel_loop& loop) {
            return (loop.features & (uses::atomic | uses::volatile_global)) != 0;
        });
        traits.reads_its_size = summary.has(uses::local_size) && !summary.has(uses::local_array);
        traits.runs_at_offset = summary.runs_at_offset();
        if (!kernel_.is_sealed()) {
            const bool needs_join_marks =
                device.quirks.miscompiles_branches_near_barriers && has_branch_past_barrier(summary);
            traits.needs_variant = needs_join_marks || has_loop_to_shield(summary, device.quirks) ||
                                   needs_mask_for_compiler(summary, device.quirks);
        }
        traits.own_constant_bytes = summary.constant_bytes;
        traits.private_bytes = summary.private_bytes;
    }

    static void read_parameter(const kernel_summary& summary, const kernel_parameter& read,
                               parameter_info& target) {
        target.from_source = read.declared;
        target.layout = read.layout;
        target.used = read.is_used;
        target.may_read = read.may_be_read;
        target.may_write = read.may_be_written;
        target.image_function = read.image_function;
        target.written = std::ranges::any_of(summary.accesses, [&](const memory_access& access) {
            return access.writes && access.uncheckable_because == nullptr && !access.has_unknown_origin &&
                   access.targets.contains(read.object) && access.targets.members().size() == 1;
        });
    }

    /// A parameter stays unknown if the driver keeps no argument information.
    void ask_driver(cl_kernel native) {
        program_state& program = *kernel_.program;
        kernel_.sealed_because = program.why_no_source;
        handle<cl_kernel> described;
        if (program.source) {
            const preprocessed& text = program.source->text;
            kernel_.sealed_because = "its source cannot be read: " +
                                     (text.failure ? text.failure->reason : "its head is of an unknown form");
            const built_program& built = program.derive(*queue_, text.flat, "argument information", where_,
                                                        derived_build::with_argument_info);
            if (built.native) described = create(built.native.get());
        }
        for (cl_uint i = 0; i < kernel_.parameters.size(); ++i)
            read_argument_info(described ? described.get() : native, i);
        if (program.source) measure_types(kernel_, *queue_, where_);
    }

    /// A driver may answer only some of the questions. rusticl, for one, can know the qualifiers but not the
    /// names.
    void read_argument_info(cl_kernel native, cl_uint index) {
        const auto ask = [&](cl_uint key, auto& answer) {
            return clGetKernelArgInfo(native, index, key, sizeof answer, &answer, nullptr) == CL_SUCCESS;
        };
        const auto text = [&](cl_uint key) {
            std::size_t bytes = 0;
            const bool known = clGetKernelArgInfo(native, index, key, 0, nullptr, &bytes) == CL_SUCCESS;
            return known ? query_text(where_, clGetKernelArgInfo, native, index, key) : std::string{};
        };
        cl_kernel_arg_address_qualifier space = 0;
        cl_kernel_arg_access_qualifier access = 0;
        cl_kernel_arg_type_qualifier qualifiers = 0;
        if (!ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space) || !ask(CL_KERNEL_ARG_ACCESS_QUALIFIER, access) ||
            !ask(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers))
            return;
        const std::string type = text(CL_KERNEL_ARG_TYPE_NAME);
        if (type.empty()) return;

        std::string declaration;
        if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) declaration += "global ";
        if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) declaration += "local ";
        if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) declaration += "constant ";
        if (access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY) declaration += "write_only ";
        if (access == CL_KERNEL_ARG_ACCESS_READ_WRITE) declaration += "read_write ";
        if ((qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0) declaration += "const ";
        const std::string name = text(CL_KERNEL_ARG_NAME);
        declaration += join({type, " ", name.empty() ? join({"parameter_", index + 1}) : name});
        const definitions none;
        parameter read;
        if (declaration_reader{none}.read(kernel_.argument_info.keep(declaration), read))
            kernel_.parameters[index].from_source = read;
    }

    void check_signature() {
        const std::span<const declared_parameter> declared = kernel_.declared->parameters;
        if (declared.size() != kernel_.parameters.size())
            refuse_count(kernel_, declared.size(), "declared", where_);
        for (std::size_t i = 0; i < declared.size(); ++i) {
            parameter_info& target = kernel_.parameters[i];
            target.declared = &declared[i];
            check_declared(kernel_, i, where_);
            const bool tells_kind = declared[i].type != nullptr || declared[i].kind == binding::sampler;
            if (target.kind() == binding::unknown && tells_kind) {
                target.from_source.kind = declared[i].kind;
                target.from_source.read_only = declared[i].input && !declared[i].output;
            }
            if (!declared[i].contract.expression.empty()) kernel_.contracted.add(i);
        }
        if (!kernel_.declared->over.empty()) kernel_.contracted = index_set::all();
    }

    const queue_ptr& queue_;
    call_site where_;
    kernel_definition kernel_;
};

}  // namespace clsafe::detail
