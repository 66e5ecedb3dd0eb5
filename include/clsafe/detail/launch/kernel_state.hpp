// A kernel: its parameters, its compiled variants, and what its launches have taught.
#pragma once

#include "../driver/images.hpp"
#include "../driver/programs.hpp"
#include "../plan/bounds_history.hpp"
#include "../plan/time_history.hpp"
#include "../plan/tuner.hpp"

namespace clsafe::detail {

struct description_size {
    std::size_t fields = 0, counts = 0, reals = 0;
};

/// A parameter, and the argument that the current launch binds to it.
struct parameter_slot {
    // What a warm launch reads comes first.
    argument_type accepted{argument_kind::null, false,
                           nullptr};  ///< Of the last argument that passed the checks.
    std::uint64_t measure = 0;        ///< What a contract speaks of: a length, or an integer's value.
    std::uint64_t value = 0;          ///< The bytes of a number or a handle.
    allocation* memory = nullptr;
    std::uint64_t version = 0;   ///< Of `memory`.
    std::int64_t shift = 0;      ///< Bytes from the start of the memory to element 0.
    std::uint64_t bytes = 0;     ///< That may be touched.
    std::int64_t start = 0;      ///< Bytes from element 0 to the first that may be touched.
    const void* data = nullptr;  ///< This and `size` are for clSetKernelArg.
    std::size_t size = 0;
    std::uint64_t identity = 0;  ///< Equal for equal arguments, unless `data` is the user's.
    std::uint64_t per_item = 0;  ///< Bytes of local memory for each work-item.
    description_size described;  ///< Of the launch before this argument.
    builtin_type number_type;    ///< What a number is converted to.
    bool has_accepted = false, used = true, written = false;
    bool may_steer = true;  ///< An address or a branch may depend on what it points to.
    char image_function = 0;

    parameter from_source;
    std::string name;
    device_layout layout;  ///< If its type is not built in.
    const declared_parameter* declared = nullptr;

    binding kind() const { return from_source.kind; }
    bool may_be_written(const argument& a) const { return !a.is_const && !from_source.read_only; }
    std::size_t element_size() const {
        return accepted.type != nullptr
                   ? accepted.type->size
                   : std::max<std::size_t>(
                         from_source.type ? from_source.type.size() : static_cast<std::size_t>(layout.size),
                         1);
    }
};

/// One `cl_kernel`, with the arguments last set on it so that those unchanged are not set again.
struct compiled_kernel {
    variant form;
    bool original = false;
    handle<cl_kernel> native;  ///< Null if the variant does not build or the driver refused to launch it.
    std::string why_not;
    std::size_t group_limit = 0;
    std::vector<std::optional<std::uint64_t>> last_set;
    bool shared = false;  ///< Other code may set its arguments.
    bool launched = false;
};

/// How a launch is to run, apart from its slices.
struct launch_plan {
    group_request request;
    group_choice group;
    origin_set moved = 0;
};

/// What clEnqueueNDRangeKernel is told.
struct launch_shape {
    unsigned dimensions = 1;
    extent local{}, global{}, offset{};
};

/// How the last launch ran, if it was fast and the next may run like it. The slots still hold its arguments.
struct launch_route {
    compiled_kernel* kernel = nullptr;
    launch_shape shape;
    bool settled =
        false;  ///< Otherwise a launch over the same range is planned again, as it may be worth tuning.
    extent largest{};  ///< It also serves ranges whose sizes are up to these, and above half of them.
};

struct launch_record {
    bool careful = false;
    std::size_t slices = 0, checked_slices = 0;
    double longest = 0, seconds = 0;
    extent local{};
    const char* unchecked_because = nullptr;
};

struct kernel_state {
    queue_ptr home;
    std::shared_ptr<program_state> program;
    const declared_signature* declared = nullptr;
    std::uint64_t static_local = 0;
    text_store argument_info;
    const char* name = "";
    const kernel_source* code = nullptr;
    kernel_kind kind = kernel_kind::sealed;
    bool has_loops = true, has_accesses = false, has_constants = false, has_images = false;
    index_set contracted;  ///< The slots that a contract speaks of; all, if one speaks of the range.

    /// Held for a whole launch. It guards everything below, of which a warm launch reads the first.
    std::recursive_mutex mutex;
    bool launching = false;
    bool scale_changed = true;                    ///< Since `times` last saw it.
    index_set fields_changed = index_set::all();  ///< Since `checks` last saw them.
    prediction predicted;
    std::vector<parameter_slot> slots;
    launch_route route;
    std::optional<launch_plan> plan;
    std::vector<std::uint64_t> fields, words;
    magnitudes scale;
    bounds_history checks;
    time_history times;
    std::deque<compiled_kernel> compiled;  ///< The original first.
    std::vector<equation> equations;
    group_limits limits;
    std::string sealed_because;
    std::vector<group_tuner> tuners;  ///< The one in use first.
    std::uint64_t plan_repeats = 0;
    unsigned copy = 0;  ///< The `variant::copy` in use.
    handle<cl_mem> log;
    launch_record last;
    std::vector<std::string> notes;  ///< Of the last streamed launch.
    std::vector<std::size_t> pieces;
    std::vector<std::shared_ptr<kernel_state>> stream_workers;
    std::weak_ptr<queue_state> stream_queue;  ///< The workers have its options and its profile.

    std::string subject() const { return join({"kernel '", name, "'"}); }
    bool rewritable() const { return kind != kernel_kind::sealed; }

    compiled_kernel& add_compiled(handle<cl_kernel> native, const variant& form, call_site where) {
        compiled_kernel c{form, compiled.empty(), std::move(native), {}, 0, {}};
        if (c.native)
            c.group_limit = std::max<std::size_t>(
                group_info<std::size_t>(c.native.get(), CL_KERNEL_WORK_GROUP_SIZE, where), 1);
        return compiled.emplace_back(std::move(c));
    }

    template <class Value>
    Value group_info(cl_kernel native, cl_kernel_work_group_info key, call_site where) const {
        return query<Value>(where, clGetKernelWorkGroupInfo, native, home->device().id, key);
    }

    /// Builds the variant when it is first needed.
    compiled_kernel& variant_for(const variant& form, const queue_state& q, call_site where) {
        for (compiled_kernel& c : compiled)
            if (!c.original && c.form == form) return c;
        const std::string entry = variant_name(name);
        const built_program& built = program->derive(q, rewriter::run(*code, form), entry, where);
        cl_int status = CL_SUCCESS;
        handle<cl_kernel> native =
            built.native ? q.context->own(clCreateKernel(built.native.get(), entry.c_str(), &status))
                         : handle<cl_kernel>{};
        // Some compilers fail late, and leave the kernel out. A passing failure must not cost the checks.
        if (status != CL_INVALID_KERNEL_NAME && status != CL_INVALID_PROGRAM_EXECUTABLE)
            require(status, subject(), where);
        compiled_kernel& c = add_compiled(std::move(native), form, where);
        if (!c.native)
            c.why_not =
                "it does not build: " + (built.native ? status_text(status) : built.log.substr(0, 400));
        return c;
    }
};

}  // namespace clsafe::detail
