// Checks a bound launch against the sizes that its signature declares.
// There is one equation for each parameter, and then one for each dimension of a declared range. This file
// fills in the actual sizes, runs the solver of plan/contract.hpp, and explains an equation that fails.
#pragma once

#include "arguments.hpp"

namespace clsafe::detail {

/// Says what the launch gave for one equation, as in "'x' has 12 elements".
inline std::string measured(const kernel_definition& kernel, const bound_arguments& arguments,
                            std::size_t index) {
    const std::uint64_t actual = arguments.equations[index].actual;
    const std::size_t parameters = kernel.parameters.size();
    if (index >= parameters) return join({"dimension ", index - parameters, " of the range is ", actual});
    const parameter_info& target = kernel.parameters[index];
    if (target.kind() == binding::value)
        return join({"'", target.name, "' is ", static_cast<std::int64_t>(actual)});
    return join({"'", target.name, "' has ", actual, " elements"});
}

[[noreturn]] inline void refuse_contract(const kernel_definition& kernel, const bound_arguments& arguments,
                                         contract_solver& solver, std::size_t index, call_site where) {
    const equation& broken = arguments.equations[index];
    std::string wanted = solver.text(broken.expression, false);
    const std::string values = solver.text(broken.expression, true);
    if (values != wanted) wanted += " = " + values;
    const std::uint64_t value = solver.determined(broken.expression) ? solver.evaluate(broken.expression) : 0;
    if (!solver.determined(broken.expression))
        wanted += ", and no whole number gives that";
    else if (value == UINT64_MAX)
        wanted += ", which overflows";
    else if (broken.expression.size() > 1)
        wanted += join({" = ", value});
    for (const auto& dimension : solver.dimensions())
        wanted += join({"\n  ", dimension.name, " = ", dimension.value, ", because ",
                        measured(kernel, arguments, dimension.from)});
    const bool is_length =
        index < kernel.parameters.size() && kernel.parameters[index].kind() != binding::value;
    throw size_error{kernel.subject(),
                     where,
                     {"breaks its contract: ", measured(kernel, arguments, index), ", but should ",
                      is_length ? "have " : "be ", broken.at_least ? "at least " : "", wanted}};
}

CLSAFE_OUT_OF_LINE inline void check_contracts(const kernel_definition& kernel, bound_arguments& arguments,
                                               call_site where) {
    const std::size_t parameters = arguments.slots.size();
    const std::size_t dimensions = arguments.equations.size() - parameters;
    if (dimensions != 0 && dimensions != arguments.items.dimensions())
        throw size_error{kernel.subject(),
                         where,
                         {"is declared over ", dimensions, " dimensions, but the range has ",
                          arguments.items.dimensions()}};
    for (std::size_t i = 0; i < arguments.equations.size(); ++i) {
        equation& contract = arguments.equations[i];
        if (i < parameters) {
            const bound_argument& slot = arguments.slots[i];
            contract.actual = slot.measure;
            contract.known =
                slot.accepted.kind != argument_kind::null && slot.accepted.kind != argument_kind::per_item;
        } else {
            contract.actual = arguments.items.size()[i - parameters];
            contract.known = true;
        }
        const bool is_negative = static_cast<std::int64_t>(contract.actual) < 0;
        if (!contract.expression.empty() && is_negative)
            throw size_error{
                kernel.subject(),
                where,
                {"breaks its contract: ", measured(kernel, arguments, i), ", which is no length"}};
    }
    contract_solver solver;
    const std::size_t broken = solver.solve(arguments.equations);
    if (broken != contract_solver::all_hold) refuse_contract(kernel, arguments, solver, broken, where);
}

}  // namespace clsafe::detail
