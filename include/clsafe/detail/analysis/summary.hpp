// The kernel summary: everything that a kernel's source tells, whatever it is launched with.
//
// `summarise` (summarise.hpp) makes it once for each kernel. For
//
//     __kernel void pick(__global float* out, __global const int* from) {
//         float table[4] = {1, 2, 3, 4};
//         out[get_global_id(0)] = table[from[0]];
//     }
//
// it lists the objects `out`, `from` and `table`, and the accesses `out[...]`, `from[0]` and `table[...]`.
// The prover decides for each launch which accesses are open, and the emitter adds checks to those.
#pragma once

#include "../../report.hpp"
#include "../lex/signature.hpp"
#include "../syntax/parsed_source.hpp"
#include "id_set.hpp"

namespace clsafe::detail {

using object_id = std::uint32_t;
using access_id = std::uint32_t;

enum class object_kind : std::uint8_t {
    argument,  ///< A buffer, `__local` memory or an image that the host binds.
    variable,  ///< An array, or any variable whose address is taken.
    literal,   ///< A string or a compound literal.
    part,      ///< An array inside a struct, or a vector. See member_arrays.hpp for what is held to it.
};

struct memory_object {
    object_kind kind = object_kind::argument;
    std::string name;
    address_space space = address_space::private_memory;
    std::uint32_t parameter = no_id;  ///< Of an argument.
    variable_id variable = no_id;     ///< Of an argument or a variable.
    std::uint64_t element_size =
        0;                        ///< 0 if it is not known. An array of arrays counts its innermost elements.
    std::uint64_t bytes = 0;      ///< 0 for an argument, and if it is not known.
    std::uint64_t alignment = 0;  ///< Likewise.
};

/// Subscripts that are applied directly to an array or a vector, as in `table[i]` or `s->rows[i][j]`. The
/// index that they give together, in innermost elements, must be below `length`.
struct subscript_bound {
    object_id object = no_id;
    std::vector<node_id> subscripts;  ///< Subscript nodes, from left to right.
    std::uint64_t length = 0;         ///< 0 if only the device's compiler knows it.
};

enum class access_kind : std::uint8_t {
    place,   ///< `node` is an expression such as `p[i].x` that is read or assigned.
    vector,  ///< `node` calls `vloadn`, `vstoren` or the like: `size` bytes at `pointer + count * stride`.
    single,  ///< `node` calls an atomic function, `sincos` or the like: `size` bytes at `pointer`.
    copy,    ///< One side of a copy: `count` elements of `size` bytes at `pointer`, `spacing` elements apart.
    image,   ///< `node` writes the image `pointer` at the coordinate `count`, or reads it without a sampler.
};

/// A place in the source that touches memory. Constant subscripts that are inside an array are not listed.
struct memory_access {
    access_kind kind = access_kind::place;
    function_id function = no_id;
    node_id node = no_id;
    /// The pointer through which it goes. The bytes that it touches must be inside the object from which that
    /// pointer was derived. None if it starts from a variable: then `bounds` says everything.
    node_id pointer = no_id;
    /// For a `place`: `node` without its swizzles and vector subscripts. That whole vector must be inside.
    node_id addressed = no_id;
    bool is_vector_at_pointer = false;  ///< `addressed` is `p->xy`, which stands for all of `*p`.
    node_id count = no_id;
    node_id spacing = no_id;  ///< None for 1.
    std::uint64_t size = 0;   ///< 0 if it is not known.
    std::uint64_t stride = 0;
    std::vector<subscript_bound> bounds;
    bool reads = false;
    bool writes = false;
    id_set targets;                   ///< The objects that `pointer` may point into.
    bool has_unknown_origin = false;  ///< `pointer` may have been read from memory or made from an integer.
    bool may_be_in_member = false;    ///< `pointer` may be held to an array inside a struct.
    /// The alignment that the compiler assumes, if a cast may have made it untrue. Otherwise 0.
    std::uint64_t doubted_alignment = 0;
    std::uint64_t element_alignment = 1;  ///< What it needs at the least: that of its scalars.
    bool is_packed = false;               ///< It names a member of a packed struct, which needs no alignment.
    const char* uncheckable_because = nullptr;  ///< Null if a variant can check it.
};

struct kernel_loop {
    function_id function = no_id;
    node_id node = no_id;        ///< A loop, or a `goto` that jumps backwards.
    std::uint32_t features = 0;  ///< The `uses` of everything in it.
    /// Its condition tests a variable that only its step changes, and depends on no memory. The step of a
    /// `while` is its last statement. A checked variant leaves any other loop early after a fault.
    bool is_counted = false;
};

struct device_member {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    builtin_type type;  ///< Empty for a union, an enum or a pointer: then only its place is known.
};

/// How the device lays out the value or the elements of a parameter.
struct device_layout {
    std::uint64_t size = 0;  ///< 0 if it is not known.
    std::uint64_t alignment = 0;
    builtin_type builtin;                ///< If it is only another name for one.
    bool is_integer = false;             ///< An enum, `size_t` or the like.
    std::vector<device_member> members;  ///< Nested structs and arrays are flattened. Empty if not known.
};

struct kernel_parameter {
    parameter declared;
    device_layout layout;
    object_id object = no_id;  ///< Of a pointer or an image.
    bool is_used = false;
    bool may_be_read = false;
    bool may_be_written = false;
    /// 'f', 'i', 'u' or 'h' if the kernel reads or writes this image with only that kind of function, else 0.
    char image_function = 0;
    /// For `__constant` pointers. Those of one group share variables, so they move to `__global` memory
    /// together. None if the group also holds data that can be neither moved nor copied, such as a table of
    /// pointers.
    std::uint32_t constant_group = no_id;
};

/// A `__constant` variable of the program whose keyword is in a group of parameters that can move.
struct own_constant {
    variable_id variable = no_id;
    std::uint32_t group = no_id;
    token_id typedef_name = no_id;  ///< In its declaration, if that is where it has its address space from.
    bool is_pointed_to = false;     ///< The kernel makes a pointer from it.
};

struct kernel_summary {
    const parsed_source* source = nullptr;
    function_id entry = no_id;
    std::vector<function_id> functions;      ///< Those that the kernel reaches, each after all that it calls.
    std::vector<std::uint32_t> features_of;  ///< By function id.
    std::uint32_t features = 0;              ///< The kernel's `uses`.
    kernel_kind kind = kernel_kind::sealed;
    std::string sealed_because;
    std::vector<kernel_parameter> parameters;
    std::vector<memory_object> objects;
    std::vector<memory_access> accesses;
    std::vector<kernel_loop> loops;
    std::uint64_t private_bytes = 0;   ///< Of one work-item's arrays and structs, with every call inlined.
    std::uint64_t constant_bytes = 0;  ///< Of the `__constant` variables that the kernel reaches.
    std::uint32_t constant_variables = 0;

    /// The object of each variable that has one, sorted by the first id.
    std::vector<std::pair<variable_id, object_id>> variable_objects;
    /// Likewise for the nodes of literals, and of member arrays that hold their pointers.
    std::vector<std::pair<node_id, object_id>> literal_objects;
    /// What the initialisers of `__constant` variables point to, and the strings in other initialisers. They
    /// are in `escaped` too.
    id_set escaped_at_start;
    id_set escaped;  ///< The objects that a pointer of unknown origin may point into.
    /// The program's own `__constant` variables and strings that pointers lead into.
    id_set pointed_constants;
    /// Each `__constant` keyword of a group of parameters that can move, with that group.
    std::vector<std::pair<token_id, std::uint32_t>> constant_keywords;
    std::vector<own_constant> own_constants;
    std::vector<node_id> pointed_strings;  ///< Those from which the kernel makes pointers of its own.
    std::uint32_t string_group = no_id;    ///< The group of parameters that shares pointers with them.

    const syntax_tree& tree() const { return source->tree; }
    bool has(std::uint32_t wanted) const { return (features & wanted) != 0; }

    /// Whether the kernel as written can run whole groups of its range, given a global offset.
    bool runs_at_offset() const { return !has(uses::whole_range | uses::unknown | uses::raw_position); }

    /// Whether it may have a barrier, so that no work-item can be made to leave early.
    bool may_wait() const { return has(uses::barrier | uses::unknown); }

    object_id object_of_variable(variable_id id) const { return find(variable_objects, id); }
    object_id object_of_literal(node_id id) const { return find(literal_objects, id); }

    /// The token whose file and line stand for an access.
    const token& place_of(const memory_access& access) const {
        return (*source)[tree()[access.node].tokens.begin];
    }

private:
    static object_id find(const std::vector<std::pair<std::uint32_t, object_id>>& sorted, std::uint32_t id) {
        const auto found = std::lower_bound(sorted.begin(), sorted.end(), std::pair{id, object_id{0}});
        return found != sorted.end() && found->first == id ? found->second : no_id;
    }
};

}  // namespace clsafe::detail
