// What is fixed about a kernel: its parameters, what its code is like, and the program that it comes from.
// make_kernel.hpp fills it in, and nothing changes it afterwards.
#pragma once

#include "../driver/programs.hpp"
#include "../emit/variant.hpp"
#include "../plan/decision.hpp"
#include "../plan/index_set.hpp"

namespace clsafe::detail {

struct parameter_info {
    std::string name;
    parameter from_source;
    device_layout layout;                          ///< If its type is not built in.
    const declared_parameter* declared = nullptr;  ///< If the host declared a signature.
    bool used = true;
    bool written = false;   ///< The kernel certainly has a write through it.
    bool may_write = true;  ///< It has such a write, or one that could not be ruled out.
    bool may_read = true;
    char image_function = 0;  ///< The 'f', 'i', 'u' or 'h' of the image functions that use it, if only one.

    binding kind() const { return from_source.kind; }
    /// Of its element or value; 0 if that is unknown.
    std::uint64_t type_size() const { return from_source.type ? from_source.type.size() : layout.size; }
    bool may_be_written(const argument_type& given) const {
        return !given.is_const && !from_source.read_only;
    }
};

struct kernel_definition : std::enable_shared_from_this<kernel_definition> {
    // What a warm launch reads comes first.
    const char* name = "";
    bool has_images = false;
    index_set contracted;  ///< The parameters that a contract speaks of; all, if one speaks of the range.
    kernel_traits traits;

    std::vector<parameter_info> parameters;
    std::shared_ptr<program_state> program;
    const kernel_code* code = nullptr;  ///< Null if its source cannot be read.
    const declared_signature* declared = nullptr;
    std::string sealed_because;
    text_store argument_info;  ///< The text that `parameters` refer to, if it came from the driver.

    std::string subject() const { return join({"kernel '", name, "'"}); }
    bool is_sealed() const { return traits.kind == kernel_kind::sealed; }
};

}  // namespace clsafe::detail
