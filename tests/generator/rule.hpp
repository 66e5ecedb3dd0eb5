// The generator is a grammar. A rule is a piece of OpenCL C with holes, and the generator fills each hole by
// drawing further rules:
//
//     for (int i@ = 0; i@ < 3; ++i@) $body      becomes      for (int i7_2 = 0; i7_2 < 3; ++i7_2) { ... }
//
// `@` is a suffix that is new for each use of a rule, and `$word` is a hole. To cover a new construct, add a
// line to one of the tables in value_rules.hpp, statement_rules.hpp or access_rules.hpp.
//
// Every rule must keep the kernel free of races and undefined behaviour, and must give the same bits on every
// device. Oclgrind 21.10 cannot run an initialiser list of constants with a pointer among them.
#pragma once

namespace generator {

/// What a rule needs of the place where it is used. These are bits.
enum need : unsigned {
    nothing = 0,
    nesting = 1,        ///< The depth limit leaves room for the rule's holes.
    group = 2,          ///< The kernel is cooperative.
    whole_group = 4,    ///< All the work-items of the group get here together, so a barrier is legal.
    exit_allowed = 8,   ///< No barrier follows in this function.
    loop_counter = 16,  ///< There is a counter in scope.
    writable = 32,      ///< The work-item may write the object.
    atomics = 64,       ///< The object is writable, and is `__global` or `__local`.
    aligned = 128,      ///< The object starts at a multiple of 16 bytes, and so will the index.
    statement = 256,    ///< Declarations can be put before the expression.
};

struct rule {
    const char* text;
    unsigned needs = nothing;
    const char* helper = "";  ///< Goes before the kernel, at file scope.
};

/// Gives another expression for the pointer `$p`.
struct pointer_rule {
    const char* text;
    unsigned needs = nothing;
    const char* helper = "";
    const char* setup = "";  ///< Statements that go before the access.
    bool through_integer = false;
};

/// Reads or writes `width` elements from `$p[$i]`.
struct access_rule {
    const char* text;
    unsigned needs = nothing;
    const char* helper = "";
    int width = 1;
};

}  // namespace generator
