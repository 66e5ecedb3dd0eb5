// Creates a kernel: reads its parameters, has the device measure its structs, and checks a declared
// signature.
#pragma once

#include "../driver/adopted_programs.hpp"
#include "measure_types.hpp"
#include "type_check.hpp"

namespace clsafe::detail {

class kernel_maker {
public:
    static std::shared_ptr<kernel_state> from_program(const queue_ptr& q,
                                                      const std::shared_ptr<program_state>& program,
                                                      std::string_view name,
                                                      const declared_signature* declared, call_site where) {
        q->context->health->require_alive("a kernel", where);
        if (std::find(program->names.begin(), program->names.end(), name) == program->names.end()) {
            std::string names;
            for (const std::string& other : program->names) list_item(names, other);
            throw signature_error{
                join({"kernel '", name, "'"}),
                where,
                {"is not in the program, which has ", names.empty() ? "no kernels" : names}};
        }
        kernel_maker maker{q, program, name, declared, where};
        return maker.finish(maker.create(program->native.get(), name));
    }

    static std::shared_ptr<kernel_state> adopt(const queue_ptr& q, cl_kernel native,
                                               const declared_signature* declared, call_site where) {
        require_adoptable(*q, native, clGetKernelInfo, CL_KERNEL_CONTEXT, "an adopted kernel", where);
        const std::shared_ptr<program_state> program = adopt_built_program(
            *q, query<cl_program>(where, clGetKernelInfo, native, cl_uint{CL_KERNEL_PROGRAM}), where);
        kernel_maker maker{q, program, name_in_source(*program, native, where), declared, where};
        maker.adopted_ = true;
        require(clRetainKernel(native), "adopting a kernel", where);
        auto k = maker.finish(q->context->own(native));
        k->compiled[0].shared = true;
        return k;
    }

private:
    kernel_maker(const queue_ptr& q, const std::shared_ptr<program_state>& program, std::string_view name,
                 const declared_signature* declared, call_site where)
        : q_{*q}, where_{where} {
        k_->home = q;
        k_->program = program;
        k_->name = q->context->lasting_name(name);
        k_->declared = declared;
    }

    handle<cl_kernel> create(cl_program program, std::string_view name) const {
        cl_int status = CL_SUCCESS;
        cl_kernel native = clCreateKernel(program, std::string{name}.c_str(), &status);
        // PoCL prefixes the name of a kernel that is also that of a built-in.
        if (status == CL_INVALID_KERNEL_NAME)
            native = clCreateKernel(program, join({"_cl_", name}).c_str(), &status);
        require(status, "creating a kernel", where_);
        return q_.context->own(native);
    }

    std::shared_ptr<kernel_state> finish(handle<cl_kernel> native) {
        kernel_state& k = *k_;
        const compiled_kernel& original = k.add_compiled(std::move(native), {}, where_);
        const device_limits& device = q_.device().limits;
        k.limits = {original.group_limit,
                    device.group,
                    device.items,
                    k.group_info<extent>(original.native.get(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE, where_),
                    device.compute_units,
                    device.local_memory,
                    q_.device().type != device_type::gpu && q_.device().type != device_type::accelerator};
        k.slots.resize(
            query<cl_uint>(where_, clGetKernelInfo, original.native.get(), cl_uint{CL_KERNEL_NUM_ARGS}));
        k.code = k.program ? k.program->code_of(k.name) : nullptr;
        if (k.code != nullptr && k.code->parameters.size() != k.slots.size()) k.code = nullptr;
        k.code != nullptr ? read_source() : ask_driver(original.native.get());
        k.static_local = own_local_bytes(original.native.get());
        for (std::size_t i = 0; i < k.slots.size(); ++i) {
            parameter_slot& s = k.slots[i];
            s.name =
                s.from_source.name.empty() ? join({"parameter ", i + 1}) : std::string{s.from_source.name};
        }
        if (k.program && k.program->source) measure_types(k, q_, where_);
        if (k.declared != nullptr) check_signature();
        for (const parameter_slot& s : k.slots) {
            k.has_constants |= s.kind() == binding::constant;
            k.has_images |= is_image(s.kind());
        }
        return k_;
    }

    /// Some drivers count the arguments that have been set, so for an adopted kernel a new one is asked.
    std::uint64_t own_local_bytes(cl_kernel native) const {
        handle<cl_kernel> unused;
        if (adopted_) {
            unused = create(k_->program->native.get(), k_->name);
            native = unused.get();
        }
        const auto bytes = k_->group_info<cl_ulong>(native, CL_KERNEL_LOCAL_MEM_SIZE, where_);
        const bool no_array = k_->code != nullptr && (k_->code->reached.all & uses::local_array) == 0;
        return no_array && bytes <= 8 ? 0 : bytes;
    }

    void read_source() {
        kernel_state& k = *k_;
        const kernel_source& code = *k.code;
        bool doubles = (code.reached.all & uses::double_type) != 0;
        for (const parameter& p : code.parameters) doubles |= p.type.element == scalar::f64;
        if (doubles && !q_.device().limits.has_double)
            refuse_double(k.subject(), q_.device(), "double", where_);
        k.kind = code.reached.kind();
        k.sealed_because = (code.reached.all & uses::state) != 0 ? "its program has mutable variables"
                                                                 : "it reads its position past the built-ins";
        k.limits.has_loops = k.has_loops = (code.reached.all & (uses::loop | uses::unknown)) != 0;
        k.has_accesses = !code.flow.accesses.empty();
        if (!k.has_loops) k.times.assume_no_loops();
        k.words.resize(word::count(code.pointers.size()));
        for (std::size_t i = 0; i < k.slots.size(); ++i) {
            parameter_slot& s = k.slots[i];
            s.from_source = code.parameters[i];
            s.used = code.is_used(i);
            s.may_steer = s.used && code.may_steer(i);
            s.written = (code.flow.written & code.origin_of(i)) != 0;
            if (is_image(s.kind())) s.image_function = code.image_function_of(i);
        }
    }

    /// A parameter stays unknown if the driver keeps no argument information.
    void ask_driver(cl_kernel native) {
        kernel_state& k = *k_;
        const unit* const source = k.program ? k.program->source.get() : nullptr;
        k.sealed_because = source == nullptr ? "it has no source"
                                             : "its source cannot be read: " +
                                                   (source->text.failure ? source->text.failure->reason
                                                                         : "its head is of an unknown form");
        handle<cl_kernel> described;
        if (source != nullptr)
            if (const built_program& built =
                    k.program->derive(q_, source->text.flat, "argument information", where_, true);
                built.native)
                described = create(built.native.get(), k.name), native = described.get();
        for (cl_uint i = 0; i < k.slots.size(); ++i) {
            cl_kernel_arg_address_qualifier space = 0;
            if (clGetKernelArgInfo(native, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                                   nullptr) != CL_SUCCESS)
                return;
            const auto text = [&](cl_uint key) {
                return query_text(where_, clGetKernelArgInfo, native, i, key);
            };
            const auto qualifiers = query<cl_kernel_arg_type_qualifier>(
                where_, clGetKernelArgInfo, native, i, cl_uint{CL_KERNEL_ARG_TYPE_QUALIFIER});
            const auto access = query<cl_kernel_arg_access_qualifier>(
                where_, clGetKernelArgInfo, native, i, cl_uint{CL_KERNEL_ARG_ACCESS_QUALIFIER});
            const std::string declaration =
                join({space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global "
                      : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local "
                      : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant "
                                                                : "",
                      access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY   ? "write_only "
                      : access == CL_KERNEL_ARG_ACCESS_READ_WRITE ? "read_write "
                                                                  : "",
                      (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0 ? "const " : "",
                      text(CL_KERNEL_ARG_TYPE_NAME), " ", text(CL_KERNEL_ARG_NAME)});
            const definitions none;
            if (parameter p; declaration_reader{none}.read(k.argument_info.keep(declaration), p))
                k.slots[i].from_source = p;
        }
    }

    void check_signature() {
        kernel_state& k = *k_;
        const std::span<const declared_parameter> declared = k.declared->parameters;
        if (declared.size() != k.slots.size()) refuse_count(k, declared.size(), "declared", where_);
        for (std::size_t i = 0; i < declared.size(); ++i) {
            parameter_slot& s = k.slots[i];
            s.declared = &declared[i];
            check_declared(k, i, where_);
            if (s.kind() == binding::unknown &&
                (declared[i].type != nullptr || declared[i].kind == binding::sampler))
                s.from_source.kind = declared[i].kind,
                s.from_source.read_only = declared[i].input && !declared[i].output;
            k.equations.push_back(declared[i].contract);
            if (!declared[i].contract.expression.empty()) k.contracted.add(i);
        }
        k.equations.insert(k.equations.end(), k.declared->over.begin(), k.declared->over.end());
        if (!k.declared->over.empty()) k.contracted = index_set::all();
    }

    queue_state& q_;
    call_site where_;
    bool adopted_ = false;
    std::shared_ptr<kernel_state> k_ = std::make_shared<kernel_state>();
};

}  // namespace clsafe::detail
